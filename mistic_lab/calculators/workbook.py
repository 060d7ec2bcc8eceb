"""The model as a workbook of live formulas, with a sheet for each step from a sample to its call.

A sample has the same row on every sheet. No formula holds a user's text: it points at the cell
that does. No formula grows with the model either, which keeps each far inside Excel's limits.
"""

from io import BytesIO

from mistic_lab.calculators.description import RESEARCH_USE, Description
from mistic_lab.calculators.entries import NOTES
from mistic_lab.calculators.sheets import MOST_COLUMNS, Book, Formula, Sheet
from mistic_lab.expressions import Language

_EXCEL = Language(
    {name: f"{name.upper()}({{0}})" for name in ("abs", "asinh", "exp", "sqrt", "tanh")}
    | {
        "square": "({0})^2",
        "power": "({0})^{1}",
        "max": "MAX({0},{1})",
        "min": "MIN({0},{1})",
        "where": "IF({0},{1},{2})",
        "is_category": "IF({0}={1},1,0)",
        "total": "SUMPRODUCT({0})",
        "largest": "MAX({0})",
        "position_of_largest": "MATCH(MAX({0}),{0},0)",
    }
)
# A plate's 96 wells, under a row of headings.
_SAMPLES = range(2, 98)
_LONGEST_NOTE = 1000
_RENAMED = "is not the heading of its column"
_USAGE = (
    "Type or paste up to 96 samples into Samples, one to a row, in the order of its headings. A "
    "blank, text in a number's place or an unknown category gives no result, and the note says "
    "why. A value outside its range gives a result and a note. The other sheets hold the "
    "calculation, and are protected against slips."
)


def content(model: Description) -> bytes:
    if (width := max(len(model.centres), model.slopes.shape[1])) >= MOST_COLUMNS:
        raise ValueError(
            f"This model needs {width:,} columns, and a sheet has {MOST_COLUMNS:,}. Export it as "
            ".R or .html, or make it smaller with compact() or max_features."
        )
    book = _Calculation(model).book
    book.save(buffer := BytesIO())
    return buffer.getvalue()


class _Calculation:
    """Lays out the model's constants, and then each sample's formulas."""

    def __init__(self, model: Description) -> None:
        self.model, self.book = model, Book(RESEARCH_USE)
        add, entries = self.book.add, model.entries
        names = [entry.name for entry in entries]
        columns = [
            f"{entry.name}: {category}" if category else entry.name
            for entry in entries
            for category in (entry.categories if len(entry.encoded) > 1 else [""])
        ]
        centres = [f"centre {k + 1}" for k in range(len(model.centres))]
        self.headings = [model.answer.column, "call", "note"]
        self.samples = add("Samples", [*names, *self.headings], locked=False)
        self._write_about(add("About", [RESEARCH_USE]))
        self.values = add("Values", [*names, "entered", "complete"])
        self.notes = add("Notes", names)
        self.encoded = add("Encoded", columns)
        self.scores = add("Scores", [f"machine {k + 1}" for k in range(len(model.intercepts))])
        self.answers = add("Answers", self.headings)
        self.machines = add("Machines", ["intercept", *columns])
        for intercept, slopes in zip(model.intercepts, model.slopes, strict=True):
            self.machines.append([intercept, *slopes])
        if model.kernel is not None:
            self.similarities = add("Similarities", centres)
            self.coefficients = add("Coefficients", centres, model.coefficients)
            self.centres = add("Centres", columns, model.centres)
        self.labels = add("Labels", ["text", "position", "any case", "of"])
        self.calls = self.labels.extend([call, None, None, "call"] for call in model.answer.calls)
        self.spellings = [
            self.labels.extend([*way, entry.name] for way in entry.spellings) for entry in entries
        ]
        for row in _SAMPLES:
            self._write_sample(row)
        self._style_samples()

    def _write_about(self, sheet: Sheet) -> None:
        sheet.extend([*self.model.facts.items(), ("How to use", _USAGE), ()])
        sheet.append(["Panel", "Training range, or categories"], heading=True)
        for entry in self.model.entries:
            sheet.append([entry.name, entry.hint])
        sheet.as_text_page()

    def _write_sample(self, row: int) -> None:
        model, count = self.model, len(self.model.entries)
        cells = [self.samples.cell_at(row, k) for k in range(count)]
        values = [self.values.cell(row, k) for k in range(count)]
        entered, complete = self.values.cell(row, count), self.values.cell(row, count + 1)

        def if_complete(formula: str) -> Formula:
            return Formula(f'IF({complete},{formula},"")')

        filled = f"SUMPRODUCT(LEN(TRIM({self.samples.across_at(row, count)})))>0"
        all_read = f"AND({entered},COUNT({self.values.across(row, count)})={count})"
        self.values.append(
            [
                *map(self._value, range(count), cells),
                Formula(f"IFERROR({filled},TRUE)"),
                Formula(all_read),
            ]
        )
        self.notes.append([self._notes_so_far(row, k, cells[k], values[k]) for k in range(count)])
        self.encoded.append(
            if_complete(_EXCEL.write(column, value=value))
            for entry, value in zip(model.entries, values, strict=True)
            for column in entry.encoded
        )
        if model.kernel is not None:
            encoded = self.encoded.across(row)
            self.similarities.append(
                if_complete(_EXCEL.write(model.kernel, row=encoded, centre=self.centres.across(k)))
                for k in self.centres.rows
            )
        self.scores.append(if_complete(self._score(row, machine)) for machine in self.machines.rows)
        self.answers.append(self._answers(row, entered, complete))
        answers = (Formula(self.answers.cell_at("ROW()", k)) for k in range(len(self.headings)))
        self.samples.append([*[None] * count, *answers])

    def _value(self, position: int, cell: str) -> Formula:
        """Read a cell as a number or a category's position, or else say what is wrong with it."""
        entry = self.model.entries[position]
        blank = f'"{NOTES["blank"]}"' if entry.blank is None else _EXCEL.number(entry.blank)
        if entry.span:
            wrong = f'"{NOTES["text"]}"'
            read = f"IF(ISLOGICAL({cell}),IF({cell},1,0),IF(ISNUMBER({cell}),{cell},{wrong}))"
            for code in entry.codes:
                coded = f'"{NOTES["code"]}"' if entry.blank is None else blank
                read = f"IF({cell}={_EXCEL.number(code)},{coded},{read})"
        else:
            wrong = f'"{NOTES["unknown"]}"'
            texts, places, any_case = (
                self.labels.down(k, self.spellings[position]) for k in range(3)
            )
            text = f'IF(ISLOGICAL({cell}),IF({cell},"True","False"),TRIM({cell}))'
            # EXACT, unlike MATCH, takes no character of a category for a wildcard.
            same = f"EXACT({text},{texts})+{any_case}*EXACT(LOWER({text}),LOWER({texts}))"
            found = f"SUMPRODUCT(({same}>0)*{places})"
            read = f"IF({found}>0,{found},{wrong})"
        reading = f'IF(ISERROR({cell}),{wrong},IF(TRIM({cell})="",{blank},{read}))'
        same_heading = f"EXACT({self.samples.cell_at(1, position)},{self.values.cell(1, position)})"
        return Formula(f'IF({same_heading},{reading},"{_RENAMED}")')

    def _notes_so_far(self, row: int, position: int, cell: str, value: str) -> Formula:
        """Add one feature's note to those on its left. Each note begins with "; "."""
        entry, name = self.model.entries[position], self.values.cell(1, position)
        outside = '""'
        if entry.span:
            low, high = map(_EXCEL.number, entry.span)
            beyond = f'AND({value}={cell},TRIM({cell})<>"",OR({value}<{low},{value}>{high}))'
            outside = f'IF({beyond},"; "&{name}&" {NOTES["outside"]} {entry.allowed}","")'
        earlier = f"{self.notes.cell(row, position - 1)}&" if position else ""
        own = f'IF(ISNUMBER({value}),{outside},"; "&{name}&" "&{value})'
        return Formula(f"LEFT({earlier}{own},{_LONGEST_NOTE})")

    def _score(self, row: int, machine: int) -> str:
        names = {
            "intercept": self.machines.cell(machine, 0),
            "slopes": self.machines.across(machine, start=1),
            "row": self.encoded.across(row),
        }
        if self.model.kernel is not None:
            names["coefficients"] = self.coefficients.across(machine)
            names["similarities"] = self.similarities.across(row)
        return _EXCEL.write(self.model.score, **names)

    def _answers(self, row: int, entered: str, complete: str) -> list[Formula]:
        """Return the result, the call and the note."""
        answer, count = self.model.answer, len(self.model.entries)
        scores = {"score": self.scores.cell(row, 0), "scores": self.scores.across(row)}
        scored = f"COUNT({scores['scores']})={len(self.model.intercepts)}"
        result = Formula(f'IF({scored},{_EXCEL.write(answer.result, **scores)},"")')
        call = Formula('""')
        if answer.call is not None:
            label = (
                f"INDEX({self.labels.down(0, self.calls)},{_EXCEL.write(answer.call, **scores)})"
            )
            call = Formula(f'IF({scored},{label},"")')
        notes = f"MID({self.notes.cell(row, count - 1)},3,{_LONGEST_NOTE})"
        said = f'IF(AND({complete},NOT({scored})),"{NOTES["overflow"]}",{notes})'
        return [result, call, Formula(f'IF({entered},{said},"")')]

    def _style_samples(self) -> None:
        entries = self.model.entries
        self.samples.as_form(len(entries), "0.000" if self.model.answer.chance else "General")
        self.samples.make_room(len(entries) + 1, ["call", *self.model.answer.calls])
        self.samples.prompt(len(entries), self.model.title, None)
        for position, entry in enumerate(entries):
            self.samples.make_room(position, [entry.name, *entry.categories])
            # Excel enters a choice as if it were typed, so none may look like a formula.
            listed = entry.categories and not any(c[:1] in "=+-@" for c in entry.categories)
            own = self.spellings[position][: len(entry.categories)]
            self.samples.prompt(position, entry.hint, self.labels.down(0, own) if listed else None)
            if entry.span:
                self.samples.shade(position, entry.span)
