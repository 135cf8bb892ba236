"""A person's labels outrank those that `songrig export` wrote and nobody has changed."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from .annotation import Annotation, merged

_ENOUGH = 10  # of a person's examples, to learn a type from them alone
_SLIPS_AT_MOST = 1  # a name that they changed more often than this is in doubt in every file


def outranked(
    annotations: Sequence[Annotation | None], say: Callable[[str], None]
) -> list[Annotation | None]:
    """Without our own labels, if a person has named sounds in any file.

    The files that they have not got to still hold the mistakes that they are mending, and would
    outvote them. Only a type that their files hardly have, and that they let stand, is kept.
    """
    present = [each for each in annotations if each]
    ours = sum(each.by_model for each in present)
    theirs = [each for each in present if not each.by_model]
    corrected = [each for each in theirs if each.exported is not None]
    examples = Counter(label.name for each in theirs for label in each.labels if label.name)
    if not (ours and (corrected or examples)):
        return list(annotations)
    say(
        f"A person has labelled or corrected {len(theirs):,} recordings. Their labels outrank "
        f"those of the {ours:,} that are as `songrig export` wrote them."
    )
    changed = Counter(
        label.name
        for each in corrected
        for label in each.exported or ()
        if each.name_of(label.onset_s, label.offset_s) != label.name
    )

    def still_needed(annotation: Annotation) -> Annotation | None:
        labels = [
            label
            for label in annotation.labels
            if label.is_typed
            and examples[label.name] < _ENOUGH
            and changed[label.name] <= _SLIPS_AT_MOST
        ]
        # Labels that a person made from scratch may use our letters for other syllables.
        if not (labels and corrected):
            return None
        stated_s = merged(((label.onset_s, label.offset_s) for label in labels), 0)
        return replace(annotation, labels=labels, exported=labels, stated_s=stated_s)

    return [still_needed(each) if each and each.by_model else each for each in annotations]
