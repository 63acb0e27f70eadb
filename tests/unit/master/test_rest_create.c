#include "master/pages/rest_create.h"

#include "tests/unit/unit.h"

/* JSON is written here with ' for ". */
#define HEAD "{'action':'CreateSubmissionRequest','clientSparkVersion':'4.1.2',"
#define JAR HEAD "'appResource':'/a.jar','mainClass':'A',"

/* Parses @text as the leader a:7077 would. Its REST port is 6066, and b:7078 is a standby. */
static Fs__DriverDescription *read_body(const char *text, GError **error)
{
    Fs__Candidate *line[] = {PB(Candidate, .address = "a:7077"),
                             PB(Candidate, .address = "b:7078")};
    const struct rest_masters masters = {
        PB(MasterStateResponse, .url = "spark://a:7077", .n_line = 2, .line = line), 6066};
    g_autofree char *body = g_strdelimit(g_strdup(text), "'", '"');
    g_autoptr(json_t) request = rest_parse(body, strlen(body), error);
    return request ? rest_describe_driver(request, &masters, error) : NULL;
}

TEST(test_a_body_reads_the_same_however_it_was_saved)
{
    g_autoptr(Fs__DriverDescription) clean = read_body(
        JAR "'appArgs':['1','0.1','true','é'],'sparkProperties':{'spark.driver.cores':'2'}}", NULL);
    assert_int_equal(clean->cores, 2);
    static const char *const bodies[] = {
        HEAD "'appResource':' /a.jar ','mainClass':' A ','appArgs':[1,0.1,true,'é'],"
             "'sparkProperties':{'spark.driver.cores':2}}",
        JAR "'appArgs':[1,0.1,true,'\\u00e9'],'sparkProperties':{'spark.driver.cores':2}}",
        "\xEF\xBB\xBF" JAR "\r\n\t'appArgs':[1,0.1,true,'é'],'environmentVariables':null,"
        "'sparkProperties':{'spark.driver.cores':2}}\r\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autoptr(Fs__DriverDescription) driver = read_body(bodies[i], NULL);
        assert_true(driver && pb_equal(driver, clean));
    }
}

TEST(test_the_error_names_what_is_wrong_with_a_body)
{
    static const char *const cases[][2] = {
        {"", "not JSON"},
        {"[]", "must be a JSON object"},
        {"{\n'action':'a',}", "line 2"},
        {"{'a':'\xE9'}", "UTF-8"},
        {"{'a':'\\u0000'}", "a string cannot contain \\u0000"},
        {"{}", "action is missing"},
        {JAR "'sparkProperties':{},'action':'KillSubmissionRequest'}", "action must be"},
        {HEAD "'appResource':'/a.jar','sparkProperties':{}}", "mainClass is missing"},
        {JAR "'sparkProperties':null}", "sparkProperties is missing"},
        {JAR "'sparkProperties':{'spark.a':null}}", "spark.a in sparkProperties must be a string"},
        {JAR "'sparkProperties':{},'appArgs':'x'}", "appArgs must be an array"},
        {JAR "'sparkProperties':{},'appArgs':['x',[]]}", "item 2 of appArgs"},
        {JAR "'sparkProperties':{},'environmentVariables':{'A':{}}}", "A in environmentVariables"},
        {JAR "'sparkProperties':{'spark.driver.cores':1.5}}", "spark.driver.cores: \"1.5\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(read_body(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(test_the_driver_is_given_the_candidates_and_the_masters_that_are_down)
{
    static const char *const cases[][2] = {
        {"spark://a:6066", "spark://a:7077,b:7078"},
        {"spark://balancer:80", "spark://a:7077,b:7078"},
        {"spark://alias-of-a:7077,alias-of-b:7078", "spark://a:7077,b:7078"},
        {"nonsense", "spark://a:7077,b:7078"},
        {"spark://a:6066,b:6067,c:6066", "spark://a:7077,b:7078,c:7077"},
        {"spark://a:7079,b:7078,a:7077", "spark://a:7077,b:7078,a:7079"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *body =
            g_strdup_printf(JAR "'sparkProperties':{'spark.master':'%s'}}", cases[i][0]);
        g_autoptr(Fs__DriverDescription) driver = read_body(body, NULL);
        g_autofree char *option = g_strconcat("-Dspark.master=", cases[i][1], NULL);
        assert_string_equal(driver->command->java_options[1], option);
    }
}

TEST(test_only_spark_submit_is_believed_about_its_version)
{
    static const char *const cases[][2] = {
        {JAR "'sparkProperties':{}}", ""},
        {JAR "'sparkProperties':{'spark.app.submitTime':'1'}}", "2.13"},
        {JAR "'sparkProperties':{'spark.app.submitTime':'1'},'clientSparkVersion':'3.5.5'}", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fs__DriverDescription) driver = read_body(cases[i][0], NULL);
        assert_string_equal(driver->spark_dialect, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_body_reads_the_same_however_it_was_saved),
        cmocka_unit_test(test_the_error_names_what_is_wrong_with_a_body),
        cmocka_unit_test(test_the_driver_is_given_the_candidates_and_the_masters_that_are_down),
        cmocka_unit_test(test_only_spark_submit_is_believed_about_its_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
