# The page's commands, but a server stays in the background on a free port of loopback, and beeline
# goes there.
lochan() {
    case $1 in
    serve)
        command lochan "${@/0.0.0.0/127.0.0.1}" --port 0 2>server.log &
        until grep -so '127\.0\.0\.1:[0-9]*' server.log >address; do
            kill -0 $! || { cat server.log; return 1; }
            sleep 0.1
        done
        rm server.log
        ;;
    passwd) echo 'a long password' | command lochan "$@" ;;
    *) command lochan "$@" ;;
    esac
}
beeline() {
    java -XX:TieredStopAtLevel=1 -Duser.home="$PWD" -cp "$SPARK_JARS/*" \
        org.apache.hive.beeline.BeeLine "${@/127.0.0.1:10000/$(cat address)}" -e 'SHOW TABLES'
}
export -f lochan beeline
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost \
    -keyout key.pem -out chain.pem
