import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import scala.Tuple2;

/**
 * The counterpart of steered.py for cluster mode, which takes jars only.
 *
 * Each run makes the next numbered folder in the one that its first argument names, says in the
 * file "launch" how it was started, and serves requests there. Spark starts when one needs it.
 */
public class Steered {
    static final long NUMBERS_PER_TASK = 1000;
    static final ObjectMapper JSON = new ObjectMapper();
    static JavaSparkContext context;

    static JavaSparkContext spark() {
        if (context == null)
            context = new JavaSparkContext();
        return context;
    }

    static void waitForFile(Path path) throws InterruptedException {
        while (!Files.exists(path))
            Thread.sleep(20);
    }

    static void publish(Path path, Object value) throws IOException {
        Path draft = path.resolveSibling("answer");
        JSON.writeValue(draft.toFile(), value);
        Files.move(draft, path);
    }

    static List<String> gpus(Map<String, ResourceInformation> resources) {
        return resources.containsKey("gpu") ? Arrays.asList(resources.get("gpu").addresses())
                                            : List.of();
    }

    static Map<String, Object> task(String stage, int number) throws Exception {
        Files.writeString(Path.of(stage, "attempts"), number + "\n", StandardOpenOption.APPEND);
        waitForFile(Path.of(stage, "gate"));
        long first = number * NUMBERS_PER_TASK;
        return Map.of("sum", LongStream.range(first, first + NUMBERS_PER_TASK).sum(),
                      "executor", Integer.valueOf(SparkEnv.get().executorId()));
    }

    static JavaRDD<Integer> tasks(int count) {
        return spark().parallelize(Arrays.asList(IntStream.range(0, count).boxed()
                                                     .toArray(Integer[]::new)), count);
    }

    static List<Map<String, Object>> run(String stage, int count) {
        return tasks(count).map(number -> task(stage, number)).collect();
    }

    /** Sums the numbers by their remainders. Each of the two stages has its own gate. */
    static List<Long> shuffle(String maps, String reduces, int count) {
        return tasks(count).flatMapToPair(number -> {
            task(maps, number);
            return LongStream.range(number * NUMBERS_PER_TASK, (number + 1) * NUMBERS_PER_TASK)
                .mapToObj(value -> new Tuple2<>(value % count, value)).iterator();
        }).reduceByKey(Long::sum, count).map(sum -> {
            task(reduces, sum._1().intValue());
            return sum._2();
        }).collect();
    }

    /** What one task sees of its executor. */
    static Map<String, Object> inspect(JavaRDD<Integer> task) {
        return task.map(number -> Map.<String, Object>of(
            "executor", Integer.valueOf(SparkEnv.get().executorId()),
            "options", ManagementFactory.getRuntimeMXBean().getInputArguments(),
            "gpus", gpus(TaskContext.get().resourcesJMap()))).first();
    }

    static ResourceProfile profile(int cores, String memory, int gpus) {
        return new ResourceProfileBuilder()
            .require(new ExecutorResourceRequests().cores(cores).memory(memory)
                         .resource("gpu", gpus, "", ""))
            .require(new TaskResourceRequests().cpus(cores).resource("gpu", gpus))
            .build();
    }

    static Object serve(JsonNode request) {
        JsonNode first = request.get(1);
        switch (request.get(0).asText()) {
        case "identity":
            return Map.of("id", spark().sc().applicationId(), "version", spark().version());
        case "executor_count":
            return spark().sc().statusTracker().getExecutorInfos().length - 1;
        case "gpus":
            return gpus(spark().resources());
        case "run":
            return run(first.asText(), request.get(2).asInt());
        case "shuffle":
            return shuffle(first.asText(), request.get(2).asText(), request.get(3).asInt());
        case "inspect":
            return inspect(tasks(1));
        case "inspect_profile":
            return inspect(tasks(1).withResources(
                profile(first.asInt(), request.get(2).asText(), request.get(3).asInt())));
        case "exit":
            System.exit(first.asInt());
        default:
            throw new IllegalArgumentException(request.toString());
        }
    }

    public static void main(String[] arguments) throws Exception {
        int runs = Path.of(arguments[0]).toFile().list().length;
        Path folder = Files.createDirectory(Path.of(arguments[0], String.valueOf(runs)));
        publish(folder.resolve("launch"), Map.of(
            "pid", ProcessHandle.current().pid(),
            "folder", System.getProperty("user.dir"),
            "arguments", Arrays.asList(arguments).subList(1, arguments.length),
            "options", ManagementFactory.getRuntimeMXBean().getInputArguments(),
            "environment", System.getenv()));
        for (int number = 0;; number++) {
            Path request = folder.resolve(number + ".request");
            waitForFile(request);
            publish(folder.resolve(number + ".answer"), serve(JSON.readTree(request.toFile())));
        }
    }
}
