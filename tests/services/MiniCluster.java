import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** One name node and one data node on loopback. Arguments: a folder, and the HTTP port. */
public class MiniCluster {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        settings.set("dfs.datanode.hostname", "127.0.0.1");
        settings.set("dfs.namenode.fs-limits.min-block-size", "0");
        settings.set("dfs.blocksize", "4m"); // so that large files span blocks
        settings.set("dfs.replication", "1");
        new MiniDFSCluster.Builder(settings, new File(arguments[0]))
                .nameNodeHttpPort(Integer.parseInt(arguments[1]))
                .numDataNodes(1)
                .build()
                .waitActive();
        System.out.println("the cluster is up");
        Thread.currentThread().join();
    }
}
