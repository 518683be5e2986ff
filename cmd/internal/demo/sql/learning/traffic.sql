UPDATE activity SET minutes = minutes + 1, updated_at = now()
WHERE id = (SELECT max(id) - floor(50 * random())::integer FROM activity);

-- A poll cannot see these deletes. The source's next reconcile finds them.
DELETE FROM activity WHERE id <= (SELECT max(id) - 10000 FROM activity);
DELETE FROM activity WHERE updated_at < now() - interval '1 day';
