mkdir in
printf 'id,day\n7,2026-01-05\n' | tee in/a.csv >january.csv
gzip <january.csv >february.csv.gz
echo '{"id": 1}' | gzip >events.jsonl.gz
lochan load ./orders january.csv --partition-by day
lochan load orders january.csv
