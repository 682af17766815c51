#!/bin/sh
# A CSV and a JSON file become a Delta table, a third file is refused, and queries see both versions.
# Then a pipeline takes a shop's orders through bronze, silver and gold.
# Usage: demo.sh NEW_FOLDER   $LOCHAN_COMMAND names the command, if it is not on the PATH.
set -eu
folder=${1:?usage: demo.sh NEW_FOLDER}
mkdir "$folder"
cp -R "$(dirname "$0")"/data/* "$(dirname "$0")"/shop/* "$folder"
cd "$folder"

say() {
    printf '\n# %s\n' "$1"
}

# Shows the command as it would be typed, then runs it.
run() {
    printf '$ lochan'
    for word; do
        case $word in
        *[\ \`]*) printf " '%s'" "$word" ;;
        *) printf ' %s' "$word" ;;
        esac
    done
    echo
    "${LOCHAN_COMMAND:-lochan}" "$@"
}

say 'A CSV file becomes a partitioned Delta table. Its types are inferred.'
run load ./orders january.csv --partition-by country
run sql 'SELECT * FROM delta.`./orders` ORDER BY order_id'

say 'A JSON Lines file is the second commit.'
run load ./orders february.jsonl

say 'This file has 10.75 in an integer column. It is refused whole, and the table stays as it was.'
status=0
run load ./orders march-wrong.csv || status=$?
if [ $status -ne 1 ]; then
    echo "demo.sh: expected a refusal, but the exit status was $status" >&2
    exit 1
fi

say 'Revenue by country now,'
totals='SELECT country, count(*) AS orders, sum(quantity * unit_price) AS revenue
    FROM delta.`./orders`'
ranked='GROUP BY country ORDER BY revenue DESC'
run sql "$totals $ranked"

say 'and as it was after the first commit.'
run sql "$totals VERSION AS OF 0 $ranked"

say 'The history has the two commits.'
run history ./orders

say "Spark, Databricks and deltalake can read the table too. It is in $PWD/orders."

say 'A pipeline is a SQL file, here shop.sql. Its plan says how each table is kept current.'
export LOCHAN_WAREHOUSE=warehouse
run pipeline plan shop.sql

say 'The files of the first day land, and flow through bronze, silver and gold.'
cp -R day1 landing
run pipeline run shop.sql

say 'The next run reads only those of the second day.'
cp -R day2/* landing
run pipeline run shop.sql
run sql 'SELECT * FROM daily_revenue ORDER BY day, country'

say 'Bad rows wait in quarantine, with the rules that they broke.'
run sql 'SELECT order_id, quantity, source_file, _violations FROM orders_quarantine ORDER BY 1'

say "The report is one page: $PWD/report.html"
run pipeline report shop.sql --html report.html
