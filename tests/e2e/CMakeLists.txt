set(FIRESTEEL_SPARKS "" CACHE STRING "Spark homes to test, as VERSION=HOME:..., newest last")

set(environment
    FIRESTEEL_PROGRAM=$<TARGET_FILE:firesteel>
    FIRESTEEL_BUILD=${PROJECT_BINARY_DIR}
    FIRESTEEL_RELEASE_PROGRAM=${FIRESTEEL_RELEASE_PROGRAM}
    FIRESTEEL_SPARKS=${FIRESTEEL_SPARKS})
if(FIRESTEEL_FULL)
  list(APPEND environment FIRESTEEL_FULL=1)
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
if(NOT FIRESTEEL_FULL)
  list(REMOVE_ITEM files
       test_airflow.py test_cli_spark.py test_failing_drivers.py test_failing_drivers_spark.py
       test_faults_spark.py test_maintenance.py test_queues_spark.py test_reasons.py
       test_reasons_spark.py test_security_spark.py test_spark_allocation.py
       test_spark_beside_stock.py test_spark_reachability.py test_spark_releases.py test_systemd.py
       test_takeover_spark.py test_tls_spark.py test_ui_deployed.py test_worker_spark.py)
endif()
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "e2e.\\1" test ${file})
  # Debian's Python is the one that sees Debian's packages.
  add_test(NAME ${test} COMMAND /usr/bin/python3 -B -m pytest -p no:cacheprovider -q ${file}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # The cost starts these first, so that the short tests fill the gaps at the end.
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}" COST 100 TIMEOUT 1800)
endforeach()
