"""The store's tables. Changing one takes a revision in `migrations/versions`, and a new fixture."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# An edited review gets a new row, so what was decided of its old words stays with those.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("marks", LargeBinary, nullable=False),  # what it is known by; see `identity`
    Column("item", Text),
    Column("content", JSON, nullable=False),
)

readings = Table(
    "readings",
    metadata,
    Column("review", ForeignKey("reviews.id"), primary_key=True),
    Column("check_name", Text, primary_key=True),
    Column("recipe", Text, nullable=False),  # a hash of all that the reading depends on
    Column("errors", JSON(none_as_null=True)),
    Column("reading", Text),
)

# What an audit adds to the next three tables counts only once it is finished.
audits = Table(
    "audits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("basis", JSON, nullable=False),
)

places = Table(
    "places",
    metadata,
    Column("audit", ForeignKey("audits.id"), primary_key=True),
    Column("review", ForeignKey("reviews.id"), primary_key=True, index=True),
    Column("number", Integer, nullable=False),
    Column("sampled", Boolean, nullable=False),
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
    Column("details", JSON(none_as_null=True)),  # those other fields of a `Finding` that say something
)

listings = Table(
    "listings",
    metadata,
    Column("item", Text, primary_key=True),
    Column("audit", ForeignKey("audits.id"), primary_key=True),
    Column("check_name", Text, primary_key=True),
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
