/* ShuffleService.java - runs Spark's external shuffle service, and makes it forget ended apps.
 *
 * Spark's worker holds the service in its own JVM, and calls applicationRemoved() on it. No message
 * on the service's port does that, so this class makes the call. It takes an app to have ended when
 * its scratch folders are gone, since the worker deletes them then. That also covers an app that
 * ends while the service is down.
 *
 * Janino, the small compiler that comes with Spark, compiles this file when the service starts, so
 * no JDK is needed. Janino has no lambdas, and ignores type parameters. */
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.deploy.ExternalShuffleService;
import org.apache.spark.deploy.ExternalShuffleService$;
import org.apache.spark.network.shuffle.ExternalShuffleBlockResolver;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;

public class ShuffleService extends Thread {
    private static final long INTERVAL_MS = 1000;

    public static void main(String[] arguments) {
        Thread cleaner = new ShuffleService();
        cleaner.setDaemon(true);
        cleaner.start();
        ExternalShuffleService.main(arguments);
    }

    /* If a version of Spark lacks the private fields that we read, only this thread ends. */
    public void run() {
        try {
            while (true) {
                Thread.sleep(INTERVAL_MS);
                Object service = privateField(ExternalShuffleService$.MODULE$, "server");
                if (service != null)
                    removeEndedApps((ExternalShuffleService) service);
            }
        } catch (Throwable failure) {
            System.err.println("The shuffle service will not forget ended apps: " + failure);
        }
    }

    private static void removeEndedApps(ExternalShuffleService service) throws Exception {
        ExternalShuffleBlockResolver resolver = service.getBlockHandler().getBlockResolver();
        Map executors = (Map) privateField(resolver, "executors");
        Set ended = new HashSet();
        Set running = new HashSet();
        for (Object item : executors.entrySet()) {
            Map.Entry executor = (Map.Entry) item;
            String appId = ((ExternalShuffleBlockResolver.AppExecId) executor.getKey()).appId;
            if (!running.contains(appId))
                (isDeleted((ExecutorShuffleInfo) executor.getValue()) ? ended : running).add(appId);
        }
        ended.removeAll(running);
        for (Object appId : ended)
            service.applicationRemoved((String) appId);
    }

    /* An executor's folders are inside its app's. A disk error does not count as a deletion. */
    private static boolean isDeleted(ExecutorShuffleInfo executor) {
        for (String folder : executor.localDirs) {
            if (!Files.notExists(Paths.get(folder).getParent()))
                return false;
        }
        return true;
    }

    private static Object privateField(Object owner, String name) throws Exception {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
