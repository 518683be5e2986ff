-- Each transfer changes exactly two account rows, and adds one to the moves of each. So between transactions
-- the balances add up to 700,000, and the moves to twice the number of transfers.
-- Even accounts are in checking, and odd ones in savings.
CREATE TABLE branches (id bigint PRIMARY KEY);
CREATE TABLE checking (id bigint PRIMARY KEY, branch bigint NOT NULL, balance bigint NOT NULL, moves bigint NOT NULL);
CREATE TABLE savings (LIKE checking INCLUDING ALL);
CREATE TABLE transfers (id bigserial PRIMARY KEY, payer bigint NOT NULL, payee bigint NOT NULL, amount bigint NOT NULL, memo text);
CREATE SEQUENCE new_accounts START 1000;

INSERT INTO branches SELECT generate_series(0, 6);
INSERT INTO checking SELECT id, id % 7, 1000, 0 FROM generate_series(0, 699, 2) AS id;
INSERT INTO savings SELECT id, id % 7, 1000, 0 FROM generate_series(1, 699, 2) AS id;

-- Opens the account if it is new.
CREATE PROCEDURE book(account bigint, amount bigint, more_moves bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %I AS a VALUES ($1, $1 %% 7, $2, $3)
        ON CONFLICT (id) DO UPDATE SET balance = a.balance + $2, moves = a.moves + $3',
        CASE account % 2 WHEN 0 THEN 'checking' ELSE 'savings' END) USING account, amount, more_moves;
END $$;

CREATE PROCEDURE transfer(payer bigint, payee bigint, amount bigint, memo text) LANGUAGE plpgsql AS $$
BEGIN
    CALL book(payer, -amount, 1);
    INSERT INTO transfers (payer, payee, amount, memo) VALUES (payer, payee, amount, memo);
    CALL book(payee, amount, 1);
END $$;

-- Closes the oldest of the new accounts. The heir takes over its balance and its moves.
CREATE PROCEDURE close_account(heir bigint) LANGUAGE plpgsql AS $$
DECLARE
    closed record;
BEGIN
    SELECT * INTO closed FROM (TABLE checking UNION ALL TABLE savings) AS accounts WHERE id >= 1000 ORDER BY id LIMIT 1;
    IF FOUND THEN
        DELETE FROM checking WHERE id = closed.id;
        DELETE FROM savings WHERE id = closed.id;
        INSERT INTO transfers (payer, payee, amount) VALUES (closed.id, heir, closed.balance);
        CALL book(heir, closed.balance, closed.moves + 2);
    END IF;
END $$;

-- Its 5 MB take more than one Kafka transaction. It keeps to accounts 200 to 699, so small transfers go on beside it.
-- It is left out while the slowest view is far behind, or a busy machine would never catch up.
CREATE PROCEDURE payroll(step bigint, shown bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT count(*) FROM transfers) >= shown + 500 THEN
        RETURN;
    END IF;
    FOR i IN 0..499 LOOP
        CALL transfer(200 + i, 200 + (i + step) % 500, 1 + i % 9, repeat('wages', 2000));
    END LOOP;
END $$;
