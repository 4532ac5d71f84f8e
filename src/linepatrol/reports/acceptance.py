"""The image-level metrics of a model card as text, for the HTML report and the terminal."""

from linepatrol.model_io.model_card import ImageLevelCount, ModelCard
from linepatrol.reports.i18n import ENGLISH_TRANSLATOR, Translator


def build_acceptance_rows(
    card: ModelCard, effort: str, translate: Translator = ENGLISH_TRANSLATOR
) -> list[tuple[str, str]]:
    """Return a description of each group of validation photos, with the model's result on it."""
    if (metrics := card.get_image_level_metrics(effort)) is None:
        return []
    names = {c.name: c.get_display_name(translate.language).lower() for c in card.classes}
    rows = [
        (
            translate("{} photos of the set {} with a defect or hazard", count.photos, dataset),
            translate("{} flagged ({}%)", *_format_count_and_rate(count)),
        )
        for dataset, count in metrics.flagged.items()
    ]
    rows += [
        (
            translate(
                "{} photos in which every {} is healthy", count.photos, names.get(label, label)
            ),
            translate("false defects: {} ({} per 100 photos)", *_format_count_and_rate(count)),
        )
        for label, count in metrics.false_on_healthy.items()
    ]
    if (count := metrics.false_on_backgrounds).photos:
        rows.append(
            (
                translate("{} photos of other things", count.photos),
                translate("false findings: {} ({} per 100 photos)", *_format_count_and_rate(count)),
            )
        )
    return rows


def _format_count_and_rate(image_count: ImageLevelCount) -> tuple[int, str]:
    return image_count.count, f"{100 * image_count.count / image_count.photos:.1f}"
