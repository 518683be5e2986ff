-- Says what log capture has and lacks, for the slot and publication named $1 and the tables in $2.
SELECT format('%I', current_user), format('%I', current_database()), pg_is_in_recovery(),
       current_setting('wal_level') = 'logical',
       r.rolsuper OR r.rolreplication
           OR EXISTS (SELECT FROM pg_roles g WHERE g.rolname = 'rds_replication' AND pg_has_role(g.oid, 'USAGE')),
       has_database_privilege(current_database(), 'CREATE') OR EXISTS (SELECT FROM pg_publication WHERE pubname = $1),
       current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1) > 0
           AND current_setting('max_wal_senders')::int > 0,
       current_setting('max_slot_wal_keep_size') <> '-1',
       (SELECT coalesce(json_object_agg(c.oid, json_build_object(
                   'table', c.oid::regclass::text, 'owner', format('%I', o.rolname), 'superuser', o.rolsuper)), '{}')
        FROM pg_class c
        JOIN pg_roles o ON o.oid = c.relowner
        WHERE c.oid = ANY ($2::oid[]) AND NOT pg_has_role(c.relowner, 'USAGE')
          AND NOT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                          WHERE p.pubname = $1 AND prrelid = c.oid))
FROM pg_roles r
WHERE r.rolname = current_user
