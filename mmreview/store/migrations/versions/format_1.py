"""The first format. A new store is made from `schema` and marked with the latest, so nothing leads here."""

revision = "1"
down_revision = None
