mkdir landing
printf '{"id": %s, "country": "FR", "amount": %s}\n' 1 10.5 2 -1 >landing/a.json
touch -d '1 hour ago' landing/a.json
lochan sql "CREATE TABLE events AS SELECT TIMESTAMP '2026-01-05 10:30:00' AS ts"
