-- The functions in which the most samples were taken, as in `perfmill report --no-children`.
SELECT sum(period) AS weight, count() AS samples, uniqExact(host) AS hosts, binary, function
FROM perfmill.samples
WHERE event = {event:String}
    AND match(host, {hosts:String})
    AND wall_time >= {since:UInt64} * 1000000000
    AND wall_time < {until:UInt64} * 1000000000
GROUP BY binary, function
ORDER BY weight DESC, binary, function
LIMIT {limit:UInt64}
