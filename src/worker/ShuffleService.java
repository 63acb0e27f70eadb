/* ShuffleService.java - runs Spark's external shuffle service, makes it forget ended apps, and
 * gives it each app's own secret.
 *
 * Spark's worker holds the service in its own JVM, and calls applicationRemoved() on it. No message
 * on the service's port does that, so this class makes the call. It takes an app to have ended when
 * its scratch folders are gone, since the worker deletes them then. That also covers an app that
 * ends while the service is down.
 *
 * Spark's service knows one secret, which would then have to be every app's, for as long as the
 * service runs. But a client names its app in the handshake, so we look the secret up by that.
 *
 * Janino, the small compiler that comes with Spark, compiles this file when the service starts, so
 * no JDK is needed. Janino has no lambdas, and ignores type parameters. */
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.ExternalShuffleService;
import org.apache.spark.deploy.ExternalShuffleService$;
import org.apache.spark.network.shuffle.ExternalShuffleBlockResolver;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import scala.runtime.AbstractFunction2;

public class ShuffleService extends Thread {
    private static final long INTERVAL_MS = 1000;

    public static void main(String[] arguments) {
        Thread cleaner = new ShuffleService();
        cleaner.setDaemon(true);
        cleaner.start();
        ExternalShuffleService$.MODULE$.main(arguments, new AbstractFunction2() {
            public Object apply(Object conf, Object unused) {
                return new ExternalShuffleService((SparkConf) conf, new AppSecrets((SparkConf) conf));
            }
        });
    }

    /* We run in WORK_DIR/shuffle-service/PORT, and an executor's shepherd leaves its app's secret
     * at WORK_DIR/APP_ID/.secret. For null, Spark refuses the client. */
    public static class AppSecrets extends SecurityManager {
        public AppSecrets(SparkConf conf) {
            super(conf, SecurityManager.$lessinit$greater$default$2(),
                  SecurityManager.$lessinit$greater$default$3());
        }

        public String getSecretKey(String appId) {
            if (appId.contains("/") || appId.matches("\\.{0,2}|shuffle-service"))
                return null;
            try {
                return new String(Files.readAllBytes(Paths.get("../..", appId, ".secret")), "UTF-8");
            } catch (IOException failure) {
                return null;
            }
        }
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
