printf 'id,day,amount\n1,2026-01-05,10\n' >orders.csv
lochan load orders orders.csv
export LOCHAN_CACHE_DIR=$PWD/cache AWS_CONFIG_FILE=$PWD/aws-config
printf '[profile work]\nregion = us-east-1\n' >aws-config
