import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/**
 * WithSpark FORMAT FOLDER CORES cold|warm SOURCE STATEMENT...: runs SQL for spark.js on the catalog in FOLDER, with the
 * Parquet at SOURCE as the view `s`.
 */
public final class WithSpark {
  private static final Map<String, String> EXTENSIONS =
      Map.of(
          "paimon", "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
          "iceberg", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions");

  public static void main(String[] args) throws IOException {
    File folder = new File(args[1]).getAbsoluteFile();
    SparkSession spark = start(args[0], folder, args[2]);
    Runnable job =
        () -> {
          spark.read().parquet(args[4]).createOrReplaceTempView("s");
          List.of(args).subList(5, args.length).forEach(spark::sql);
        };
    if (args[3].equals("warm")) {
      runWarm(job, folder);
    } else {
      System.out.println("\nstart " + ManagementFactory.getRuntimeMXBean().getUptime() / 1e3);
      job.run();
    }
    spark.stop();
  }

  /** Runs the job, puts the table back as it was, and times a second run. */
  private static void runWarm(Runnable job, File folder) throws IOException {
    File original = new File(folder + "-original");
    FileUtils.copyDirectory(folder, original);
    job.run();
    FileUtils.deleteDirectory(folder);
    FileUtils.moveDirectory(original, folder);

    long since = System.currentTimeMillis();
    job.run();
    double wall = (System.currentTimeMillis() - since) / 1e3;
    System.out.println("\nwarm {\"wall\": " + wall + ", \"since\": " + since / 1e3 + "}");
  }

  private static SparkSession start(String format, File folder, String cores) {
    String catalog = "spark.sql.catalog." + format;
    var builder =
        SparkSession.builder()
            .master("local[" + cores + "]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.log.level", "ERROR")
            .config("spark.sql.shuffle.partitions", cores)
            .config("spark.sql.extensions", EXTENSIONS.get(format))
            .config("spark.sql.defaultCatalog", format)
            .config(catalog, "org.apache." + format + ".spark.SparkCatalog")
            .config(catalog + ".warehouse", folder.getPath())
            // A warm run puts the table back behind the catalog's back.
            .config(catalog + ".cache-enabled", "false");
    if (format.equals("iceberg")) builder.config(catalog + ".type", "hadoop");
    return builder.getOrCreate();
  }
}
