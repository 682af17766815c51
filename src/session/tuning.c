/* tuning.c: the settings that only tune Spark. None may change an answer or what a table holds. */
#include "session/session.h"

/* A key that ends in a dot stands for all that start with it. */
static const char *const keys[] = {
    "mapred.job.name",
    "mapred.job.queue.name",
    "mapreduce.job.name",
    "mapreduce.job.queuename",
    "spark.app.name",
    "spark.databricks.adaptive.",
    "spark.databricks.io.cache.",
    "spark.databricks.optimizer.",
    "spark.databricks.photon.",
    "spark.databricks.delta.merge.repartitionBeforeWrite.enabled",
    "spark.databricks.delta.snapshotPartitions",
    "spark.databricks.delta.stats.skipping",
    "spark.databricks.delta.vacuum.parallelDelete.",
    "spark.default.parallelism",
    "spark.driver.",
    "spark.dynamicAllocation.",
    "spark.executor.",
    "spark.job.description",
    "spark.memory.",
    "spark.scheduler.",
    "spark.serializer",
    "spark.shuffle.",
    "spark.speculation",
    "spark.sql.adaptive.",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.broadcastTimeout",
    "spark.sql.cbo.",
    "spark.sql.codegen.",
    "spark.sql.constraintPropagation.enabled",
    "spark.sql.debug.maxToStringFields",
    "spark.sql.exchange.reuse",
    "spark.sql.execution.arrow.enabled",
    "spark.sql.execution.arrow.maxRecordsPerBatch",
    "spark.sql.execution.arrow.pyspark.",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.files.maxPartitionNum",
    "spark.sql.files.minPartitionNum",
    "spark.sql.files.openCostInBytes",
    "spark.sql.inMemoryColumnarStorage.",
    "spark.sql.join.preferSortMergeJoin",
    "spark.sql.leafNodeDefaultParallelism",
    "spark.sql.optimizer.dynamicPartitionPruning.",
    "spark.sql.optimizer.maxIterations",
    "spark.sql.optimizer.nestedSchemaPruning.enabled",
    "spark.sql.optimizer.runtime.",
    "spark.sql.parquet.aggregatePushdown",
    "spark.sql.parquet.columnarReaderBatchSize",
    "spark.sql.parquet.enableVectorizedReader",
    "spark.sql.parquet.filterPushdown",
    "spark.sql.repl.eagerEval.",
    "spark.sql.shuffle.partitions",
    "spark.sql.statistics.",
    "spark.sql.thriftServer.incrementalCollect",
    "spark.sql.thriftServer.interruptOnCancel",
    "spark.sql.thriftserver.scheduler.pool",
    "spark.task.",
    "spark.ui.",
};

/* Tools set these on connecting, to what holds here anyway. */
static const lc_pair fixed[] = {
    {"hive.exec.dynamic.partition", "true"},
    {"hive.exec.dynamic.partition.mode", "nonstrict"},
    {"hive.resultset.use.unique.column.names", "false"},
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.crossJoin.enabled", "true"},
};

const char *lc_setting_fixed_value(const char *key)
{
    for (size_t i = 0; i < LC_COUNT(fixed); i++)
        if (lc_name_equal(key, fixed[i].key))
            return fixed[i].value;
    return NULL;
}

bool lc_setting_only_tunes_spark(const char *key)
{
    lc_str text = lc_str_of(key);
    for (size_t i = 0; i < LC_COUNT(keys); i++) {
        size_t size = strlen(keys[i]);
        bool is_family = keys[i][size - 1] == '.' && text.size > size;
        if (lc_str_is_word(is_family ? (lc_str){key, size} : text, keys[i]))
            return true;
    }
    return false;
}
