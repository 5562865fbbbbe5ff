"""What `nlibias calibrate` prints."""

from collections.abc import Mapping
from typing import Any

from nlibias.reporting.style import percent
from nlibias.reporting.terminal import wrapped
from nlibias.scoring.estimates import SLACK


def summary(record: Mapping[str, Any], notes: list[str]) -> str:
    shift, effect, fitted_on = record["shift"], record["cross_validated"], record["fitted_on"]
    before, after = effect["before"], effect["after"]

    def worst(cell: Mapping[str, Any]) -> str:
        return f"{percent(cell['accuracy'])}% ({cell['label']} in bin {cell['bin']})"

    def claims(what: str, counts: Mapping[str, int]) -> str:
        return (
            f"Of {counts['n']:,} {what}, it newly accepts {counts['newly_accepted']:,} and "
            f"newly rejects {counts['newly_rejected']:,}."
        )

    sign = "-" if shift["slope"] < 0 else "+"
    formula = f"{shift['intercept']:g} {sign} {abs(shift['slope']):g} * overlap"
    results = [
        f"Accuracy: from {percent(before['accuracy'])}% to {percent(after['accuracy'])}%.",
        f"Worst cell: from {worst(before['worst_cell'])} to {worst(after['worst_cell'])}.",
        claims("false claims", effect["wrong_claims"]),
        claims("true claims", effect["true_claims"]),
    ]
    warnings = []
    if after["worst_cell"]["accuracy"] <= before["worst_cell"]["accuracy"]:
        warnings.append("The shift does not lift the worst cell here, so it is not worth using.")
    if (cost := before["accuracy"] - after["accuracy"]) > record["budget"] + SLACK:
        warnings.append(
            f"On rows that it was not fitted on, the shift costs {percent(cost, 2)} points of "
            f"accuracy, which is over the budget of {percent(record['budget'], 2)}. Lower "
            "--budget, or calibrate on more rows."
        )
    if fitted_on["missing"]:
        warnings.append(f"Rows with no prediction were left out: {fitted_on['missing']:,}.")
    return "\n".join(
        [
            f"Add to the entailment logit: {formula}",
            wrapped("", f"Cross-validated on {fitted_on['rows']:,} pairs of {fitted_on['data']}:"),
            *(wrapped("- ", text) for text in results),
            *(wrapped("! ", text) for text in warnings),
            *(wrapped("Note: ", text) for text in dict.fromkeys(notes)),
        ]
    )
