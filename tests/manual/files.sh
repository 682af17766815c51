mkdir exports
printf 'id,day\n1,2026-01-05\n' | gzip >exports/a.csv.gz
printf 'id,day\n2,01.02.2026\n3,NA\n' >eu.csv
echo '{"id": 1, "tags": {"a": "b"}}' >events.jsonl
