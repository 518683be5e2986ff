SELECT EXISTS (
    SELECT FROM pg_proc
    WHERE oid = ANY ($1::oid[]) AND proargtypes[0] = proargtypes[1] AND proargtypes[0] IN ('text'::regtype, 'bpchar'::regtype))
