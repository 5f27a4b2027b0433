CREATE SCHEMA shop;
CREATE TABLE users (id SERIAL PRIMARY KEY, email VARCHAR(80) NOT NULL UNIQUE, age INT CHECK (age > 0));
CREATE TABLE orders (user_id INT REFERENCES users ON DELETE CASCADE, at TIMESTAMP, amount DECIMAL(8,2) DEFAULT 0, PRIMARY KEY (user_id, at));
CREATE INDEX orders_amount ON orders (amount DESC) INCLUDE (at) WHERE amount > 0;
CREATE VIEW adults AS SELECT id FROM users WHERE age >= 18;
COMMENT ON TABLE users IS 'People';
INSERT INTO users (email, age) VALUES ('a@example.com', 30), ('"b", too', NULL);
\copy users TO 'users.csv' (FORMAT csv, HEADER)
DELETE FROM users;
\copy users FROM 'users.csv' (FORMAT csv, HEADER)
SELECT * FROM users ORDER BY id;
\t off
\d users
\d orders
\d orders_amount
\d adults
\d users_id_seq
\dt
\di
\dn
\dv
\t on
\o /dev/null
\l
\d
\d+ users
\dt+
\du
\o
SELECT datname FROM pg_database;
SELECT column_name, data_type, is_nullable FROM information_schema.columns WHERE table_name = 'orders' ORDER BY ordinal_position;
