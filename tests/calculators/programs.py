"""Run an exported model in the program that it is for. Each gives its three columns."""

import subprocess

import openpyxl
import pandas as pd

PLATE = 96


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr or command[0] != "Rscript", done.stderr


def answers(table):
    """Give every program's answers one form: NaN for no result, and "" for no text."""
    result = pd.to_numeric(table.iloc[:, 0].where(table.iloc[:, 0] != ""))
    return pd.concat([result, table.iloc[:, 1:].astype(object).fillna("")], axis=1)


def in_r(scripts, rows, reading="check.names = FALSE"):
    """Call each script's function on a CSV file of the rows."""
    folder = scripts[0].parent
    rows.to_csv(folder / "rows.csv", index=False)
    (folder / "run.R").write_text(f"""
        arguments <- commandArgs(TRUE)
        data <- read.csv(arguments[1], blank.lines.skip = FALSE, {reading})
        for (script in arguments[-1]) {{
          source(script)
          found <- predict_panel(data)
          found[[1]] <- ifelse(is.na(found[[1]]), "", sprintf("%.17g", found[[1]]))
          cell <- function(text) sprintf('"%s"', gsub('"', '""', ifelse(is.na(text), "", text)))
          lines <- c(paste(names(found), collapse = ","), do.call(paste, c(lapply(found, cell), sep = ",")))
          writeLines(lines, paste0(script, ".csv"), useBytes = TRUE)
        }}
    """)  # noqa: E501
    run("Rscript", "--vanilla", folder / "run.R", folder / "rows.csv", *scripts)
    return [answers(pd.read_csv(f"{s}.csv", dtype=str, keep_default_na=False)) for s in scripts]


def in_libreoffice(workbooks, rows):
    """Type the rows into each workbook, and have it calculated."""
    folder = workbooks[0].parent
    for path in workbooks:
        book = openpyxl.load_workbook(path)
        sheet = book.worksheets[0]
        for column, heading in enumerate(list(sheet[1])[:-3], 1):
            for row, value in enumerate(rows[heading.value].tolist(), 2):
                cell = sheet.cell(row, column, None if pd.isna(value) else value)
                if cell.data_type == "f":
                    cell.data_type = "s"
        book.save(path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    run("soffice", profile, "--convert-to", "xlsx", "--outdir", folder / "done", *workbooks)
    found = []
    for path in workbooks:
        book = openpyxl.load_workbook(folder / "done" / path.name, read_only=True, data_only=True)
        headings, *cells = book.worksheets[0].values
        book.close()
        assert len(cells) == PLATE
        assert not any(cell for row in cells[len(rows) :] for cell in row)
        found.append(answers(pd.DataFrame(cells[: len(rows)], columns=headings).iloc[:, -3:]))
    return found


_ENTER = """(rows) => rows.map((row) => {
    for (const field of document.querySelectorAll("input, select")) {
        field.value = row[field.name];
        field.dispatchEvent(new Event("input", { bubbles: true }));
    }
    const [result, call, note] = document.querySelectorAll("output");
    const shown = !document.getElementById("explanation").hidden;
    const lines = shown ? [...document.getElementById("contributions").rows] : [];
    return {
        answers: { [result.name]: result.dataset.value ?? "", call: call.value, note: note.value },
        shares: Object.fromEntries(lines.map((l) => [l.cells[0].textContent, +l.dataset.value])),
    };
})"""


def in_chromium(page, path, rows):
    """Enter each row on the page. Also return what each value contributes."""
    page.goto(path.as_uri())
    typed = rows.astype(object).where(rows.notna(), "").map(str).to_dict("records")
    found = page.evaluate(_ENTER, typed)
    shares = pd.DataFrame([each["shares"] for each in found])
    return answers(pd.DataFrame([each["answers"] for each in found])), shares
