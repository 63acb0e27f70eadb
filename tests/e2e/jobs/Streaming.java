import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.max;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Counts the numbers 0, 1, 2 and so on as they arrive, in a stateful query with a shuffle.
 *
 * After each batch it adds a line to the file "batches" in the folder that its argument names: the
 * app's id, how many numbers it has counted in all, and the largest of them.
 */
public class Streaming {
    public static void main(String[] arguments) throws Exception {
        SparkSession spark = SparkSession.builder().getOrCreate();
        VoidFunction2<Dataset<Row>, Long> note = (groups, batch) -> {
            long counted = 0;
            long largest = -1;
            for (Row group : groups.collectAsList()) {
                counted += group.getLong(1);
                largest = Math.max(largest, group.getLong(2));
            }
            Files.writeString(Path.of(arguments[0], "batches"),
                              spark.sparkContext().applicationId() + " " + counted + " " + largest + "\n",
                              StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        };
        spark.readStream().format("rate").option("rowsPerSecond", 100).load()
            .groupBy(col("value").mod(4)).agg(count("value"), max("value"))
            .writeStream().outputMode("complete").foreachBatch(note)
            .option("checkpointLocation", arguments[0] + "/checkpoint")
            .start().awaitTermination();
    }
}
