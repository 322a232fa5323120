"""The store's tables. Changing one takes a revision in `migrations/versions`, and a new fixture."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    true,
)

metadata = MetaData()

# Its one row counts the changes to reviews and findings, so that a queue knows when to read them again.
revisions = Table("revisions", metadata, Column("number", Integer, nullable=False))

# An edited review gets a new row, so what was decided of its old words stays with those.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("marks", LargeBinary, nullable=False),  # what it is known by; see `identity`
    Column("id_mark", BigInteger, nullable=False, index=True),  # three of those, to look it up
    Column("text_mark", BigInteger, nullable=False),
    Column("user_mark", BigInteger, nullable=False, index=True),
    Column("item_key", BigInteger),  # a hash, as a name may be too long for an index
    Column("user", Text),
    Column("item", Text),
    Column("time", Double),
    Column("since", Double),  # the earliest time that it has had; some exports give that of the last change
    Column("rating", Text),
    Column("content", JSON, nullable=False),
    Column("arrival", Integer, nullable=False),  # the revision at which its file or request first came
    Column("audited", Boolean, nullable=False, default=False),  # whether an audit of it has finished
    Column("replaces", Integer),  # its earlier version
    Column("superseded", Boolean, nullable=False, default=False),
    Column("draw", Integer),  # the audit whose sample was drawn from it and others
    Column("sampled", Boolean, nullable=False, default=False, index=True),
    Index("ix_reviews_content", "text_mark", "user_mark", "id_mark"),
    Index("ix_reviews_item", "item_key", "id"),
    sqlite_autoincrement=True,  # An erased review's number is not given again.
)

# A stopped audit's file keeps its place in the order of arrival.
arrivals = Table(
    "arrivals",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
)

# A customer can be forgotten by a name that later exports have changed.
former_names = Table(
    "former_names",
    metadata,
    Column("review", ForeignKey("reviews.id"), nullable=False, index=True),
    Column("user", Text, nullable=False),
)

# A hash of each erased review's name and text together, so that an old output can't bring it back.
erasures = Table("erasures", metadata, Column("digest", BigInteger, primary_key=True, autoincrement=False))

# The keys of a `Stock`, by the name of their field.
stock = Table(
    "stock",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True, autoincrement=False),
)

readings = Table(
    "readings",
    metadata,
    Column("review", ForeignKey("reviews.id"), primary_key=True),
    Column("check_name", Text, primary_key=True),
    Column("method", Text, nullable=False),  # what two readings must share to be compared
    Column("recipe", Text, nullable=False),  # a hash of all that the reading depends on, and its stage
    Column("filed", Boolean, nullable=False),  # whether its keys are in the next table
    Column("errors", JSON(none_as_null=True)),
    Column("reading", Text),
    Index("ix_readings_filed", "check_name", "filed", "review"),
)

# A key has a few slots, each kept by the first review that falls into it, so a common key costs no more.
filings = Table(
    "filings",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("slot", SmallInteger, primary_key=True),
    Column("review", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# Each posted review is an audit of its own, so equal ones are kept once.
bases = Table(
    "bases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("basis", JSON, nullable=False),
    Column("used", Integer),  # the revision of its last finished audit
)

# What an audit adds to the next three tables counts only once it is finished.
audits = Table(
    "audits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("finished", Boolean, nullable=False, index=True),
    Column("basis", ForeignKey("bases.id"), nullable=False),
)

places = Table(
    "places",
    metadata,
    Column("audit", ForeignKey("audits.id"), primary_key=True),
    Column("review", ForeignKey("reviews.id"), primary_key=True, index=True),
    Column("number", Integer, nullable=False),  # its row in the export, or 0 if it was posted
    Column("current", Boolean, nullable=False),  # until the review is audited again, or edited
)

findings = Table(
    "findings",
    metadata,
    Column("review", ForeignKey("reviews.id"), primary_key=True),
    Column("check_name", Text, primary_key=True),
    Column("code", Text, primary_key=True),
    Column("audit", ForeignKey("audits.id"), primary_key=True, index=True),
    Column("agree", Double, nullable=False),
    Column("conflict", Double, nullable=False),  # before any profile
    Column("flagged", Boolean, nullable=False),  # with its audit's profile
    Column("noted", Boolean, nullable=False),
    Column("details", JSON(none_as_null=True)),  # those other fields of a `Finding` that say something
    Index("ix_findings_flagged", "flagged", "review"),
)
_noted = findings.c.noted == true()
Index("ix_findings_noted", findings.c.review, sqlite_where=_noted, postgresql_where=_noted)

listings = Table(
    "listings",
    metadata,
    Column("item_key", BigInteger, primary_key=True),
    Column("check_name", Text, primary_key=True),
    Column("audit", ForeignKey("audits.id"), primary_key=True, index=True),
    Column("conflict", Double, nullable=False),
    Column("reason", Text),
)

# Entries are only ever added.
decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("review", ForeignKey("reviews.id"), nullable=False, index=True),
    Column("check_name", Text, nullable=False),
    Column("code", Text, nullable=False),
    Column("verdict", Text),
    Column("moderator", Text, nullable=False, index=True),
    Column("time", Double, nullable=False),
    Column("typed", Boolean, nullable=False),
    Column("joint", Boolean, nullable=False),
    Column("grounds", JSON(none_as_null=True)),
    Column("note", Text),
    Column("corrects", Boolean, nullable=False),
)

outputs = Table(
    "outputs",
    metadata,
    Column("path", Text, primary_key=True),
    Column("audit", ForeignKey("audits.id"), nullable=False),
    Column("layout", JSON, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("cells", JSON, nullable=False),
)

# What was read or written with the store, and so may hold a customer whom the store forgets.
files = Table(
    "files",
    metadata,
    Column("path", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
)
