"""Forget a customer: in the store and in the feature cache, down to the bytes on disk."""

from dataclasses import dataclass
from pathlib import Path

from mmreview.batch.summary import plural
from mmreview.data.cells import id_cell
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.errors import InputError, printable
from mmreview.store.database import Store, StorePath
from mmreview.store.erasing import erase, find_customer, is_shared


@dataclass(frozen=True)
class Forgotten:
    """The result of ``forget``. It prints as the command's summary.

    Attributes:
        reviews: How many were erased, each version of an edited one counted.
        decisions: The number of entries on those.
        vectors: How many left the feature cache: the customer's, and any that can't be told from theirs.
        files: Those that may still hold the customer, and were left as they are.
        elsewhere: What else it can't reach, nor list.
    """

    reviews: int
    decisions: int
    vectors: int
    files: list[Path]
    elsewhere: str

    def __str__(self) -> str:
        lines = [
            f"Erased {plural(self.reviews, 'review')} and {plural(self.decisions, 'decision')} from the "
            f"store, and {plural(self.vectors, 'vector')} from the feature cache."
        ]
        if self.files:
            lines += [
                "",
                "It can't reach these files, which may hold the customer. Delete them or write them anew:",
            ]
            lines += [f"  {path}" for path in self.files]
        lines += [
            "",
            f"Nor can it reach {self.elsewhere}.",
            "An export that still has the reviews brings them back.",
        ]
        return "\n".join(map(printable, lines))


def forget(user: str | int, *, store: StorePath, everyone: bool = False) -> Forgotten:
    """Erase one customer's reviews, photos, vectors and name from a store and from the feature cache.

    Args:
        user: As in the export's column ``user``.
        store: The SQLite file or the ``postgresql://`` URL.
        everyone: Erase the reviews also if the name is masked, or many people share it.
    """
    if (name := id_cell(user)) is None:
        raise InputError("name the customer, as the export's column user does")
    with Store.existing(store) as opened, opened.turn():
        if not (customer := find_customer(opened, name)).reviews:
            opened.scrub()  # An erasure may have been stopped before this step.
            raise InputError(
                f"{opened.name} has no review by {name!r}; give the name as the column user has it"
            )
        if not everyone and is_shared(opened, name):
            raise InputError(
                f"{name!r} seems to be a shared or masked name, so its "
                f"{plural(len(customer.reviews), 'review')} may be other people's; add --everyone to go on"
            )
        vectors, erased = sum(map(FeatureStore().forget, customer.names)), erase(opened, name)
        opened.scrub()
    elsewhere = (
        f"copies of files, downloads from the queue, other machines' caches, {opened.backend.unreached}"
    )
    files = [path for path in erased.files if path.exists()]
    return Forgotten(len(customer.reviews), erased.decisions, vectors, files, elsewhere)
