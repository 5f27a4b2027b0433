"""psycopg, SQLAlchemy and pandas, against the server that the PG* variables name."""

import datetime as dt
import unittest
import uuid
from decimal import Decimal

import pandas as pd
import psycopg
import sqlalchemy as sa
from psycopg.types.json import Jsonb
from sqlalchemy import orm

URL = "postgresql+psycopg://"


class Psycopg(unittest.TestCase):
    def setUp(self):
        self.conn = self.enterContext(psycopg.connect(autocommit=True))
        self.conn.execute("CREATE TEMP TABLE t (k INT PRIMARY KEY, v TEXT)")

    def test_values_come_back_in_both_formats(self):
        values = (
            True,
            7,
            2**40,
            0.1,
            Decimal("-12.340"),
            "é'\\",
            b"\0\xff",
            dt.date(2026, 3, 1),
            dt.time(1, 2, 3),
            dt.datetime(2026, 3, 1, 1, 2, 3, 4, tzinfo=dt.UTC),
            dt.timedelta(days=2, seconds=3),
            uuid.uuid4(),
            [1, None, 3],
        )
        for mark, binary in (("%s", False), ("%b", True)):
            sql = "SELECT " + ", ".join([mark] * (len(values) + 1))
            row = self.conn.execute(
                sql, (*values, Jsonb({"a": [1]})), binary=binary
            ).fetchone()
            self.assertEqual(row, (*values, {"a": [1]}))

    def test_errors_and_nested_transactions(self):
        with self.conn.transaction():
            self.conn.cursor().executemany(
                "INSERT INTO t VALUES (%s, %s)", [(k, "x") for k in range(20)]
            )
            with (
                self.assertRaises(psycopg.errors.UniqueViolation),
                self.conn.transaction(),
            ):
                self.conn.execute("INSERT INTO t VALUES (20, 'y'), (1, 'y')")
        self.assertEqual(self.conn.execute("SELECT count(*) FROM t").fetchone(), (20,))

    def test_copy_and_server_side_cursors(self):
        rows = [(1, "tab\tand\nline"), (2, None)]
        with self.conn.cursor().copy("COPY t FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        with self.conn.cursor().copy("COPY t TO STDOUT") as copy:
            copy.set_types(["int4", "text"])
            self.assertEqual(sorted(copy.rows()), rows)
        with self.conn.transaction(), self.conn.cursor("named") as cursor:
            cursor.execute("SELECT * FROM t WHERE k > %s ORDER BY k", (0,))
            self.assertEqual(cursor.fetchmany(1) + cursor.fetchall(), rows)


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "authors"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str] = orm.mapped_column(
        sa.String(40), unique=True, comment="Pen name"
    )
    books: orm.Mapped[list["Book"]] = orm.relationship(cascade="all, delete-orphan")


class Book(Base):
    __tablename__ = "books"
    __table_args__ = (sa.CheckConstraint("price >= 0", name="priced"),)
    id: orm.Mapped[int] = orm.mapped_column(sa.Identity(start=5), primary_key=True)
    author_id: orm.Mapped[int] = orm.mapped_column(
        sa.ForeignKey("authors.id", ondelete="CASCADE"), index=True
    )
    price: orm.Mapped[Decimal] = orm.mapped_column(sa.Numeric(6, 2), server_default="1")


class SqlAlchemy(unittest.TestCase):
    def setUp(self):
        self.engine = sa.create_engine(URL)
        self.addCleanup(self.engine.dispose)
        Base.metadata.create_all(self.engine)
        self.addCleanup(Base.metadata.drop_all, self.engine)

    def test_reflection(self):
        metadata = sa.MetaData()
        metadata.reflect(self.engine)
        books, authors = metadata.tables["books"], metadata.tables["authors"]
        self.assertEqual(
            [str(c.type) for c in books.c], ["INTEGER", "INTEGER", "NUMERIC(6, 2)"]
        )
        self.assertEqual([c.name for c in books.primary_key], ["id"])
        self.assertEqual(books.c.id.identity.start, 5)
        self.assertEqual(
            [(k.column, k.ondelete) for k in books.foreign_keys],
            [(authors.c.id, "CASCADE")],
        )
        self.assertEqual(
            [[c.name for c in i.columns] for i in books.indexes], [["author_id"]]
        )
        self.assertEqual(
            (authors.c.name.comment, authors.c.name.nullable), ("Pen name", False)
        )
        inspector = sa.inspect(self.engine)
        self.assertEqual(
            inspector.get_unique_constraints("authors")[0]["column_names"], ["name"]
        )
        self.assertEqual(
            inspector.get_check_constraints("books")[0]["sqltext"], "price >= 0"
        )
        self.assertIn("public", inspector.get_schema_names())
        self.assertIn("authors_id_seq", inspector.get_sequence_names())

    def test_orm_round_trip(self):
        with orm.Session(self.engine) as session:
            session.add_all(
                [
                    Author(name="Ann", books=[Book(price=Decimal("9.5")), Book()]),
                    Author(name="Bo"),
                ]
            )
            session.commit()
            query = (
                sa.select(Author.name, sa.func.sum(Book.price))
                .join(Book)
                .group_by(Author.name)
            )
            self.assertEqual(session.execute(query).all(), [("Ann", Decimal("10.50"))])
            session.delete(
                session.scalars(sa.select(Author).filter_by(name="Ann")).one()
            )
            session.commit()
            self.assertEqual(session.scalar(sa.select(sa.func.count(Book.id))), 0)

    def test_pandas_round_trip(self):
        frame = pd.DataFrame(
            {
                "n": range(3000),
                "x": 0.5,
                "s": "é",
                "at": pd.Timestamp("2026-03-01 10:00"),
            }
        )
        for _ in range(2):
            frame.to_sql("frame", self.engine, index=False, if_exists="replace")
        for source in ("frame", "SELECT * FROM frame"):
            read = pd.read_sql(source, self.engine).sort_values("n", ignore_index=True)
            pd.testing.assert_frame_equal(read, frame, check_dtype=False)


if __name__ == "__main__":
    unittest.main()
