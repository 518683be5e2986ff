-- True if the warehouse is lake $2's, at format $1, and has all the tables $3.
SELECT EXISTS (SELECT FROM datasponge.warehouse WHERE format = $1 AND lake = $2)
   AND to_regnamespace('views') IS NOT NULL
   AND to_regproc('datasponge.files') IS NOT NULL
   AND EXISTS (SELECT FROM datasponge."~witness")
   AND NOT EXISTS (SELECT FROM unnest($3::text[]) AS needed WHERE to_regclass(needed) IS NULL)
