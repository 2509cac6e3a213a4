-- Folded stacks, for flamegraph.pl or speedscope. A semicolon or a line break in a name is escaped.
SELECT concat(folded, ' ', toString(weight))
FROM
(
    SELECT
        arrayStringConcat(
            arrayMap(name -> replaceAll(replaceAll(name, ';', '\\x3b'), '\n', '\\x0a'),
                     arrayConcat([comm], reverse(stack))),
            ';') AS folded,
        sum(period) AS weight
    FROM perfmill.samples
    WHERE event = {event:String}
        AND match(host, {hosts:String})
        AND wall_time >= {since:UInt64} * 1000000000
        AND wall_time < {until:UInt64} * 1000000000
    GROUP BY folded
)
ORDER BY folded
FORMAT TabSeparatedRaw
