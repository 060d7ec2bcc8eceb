# {{ research_use }}
#
# predict_panel(data) takes a data frame that has the panel's columns, and returns one with
# `{{ model.answer.column }}`, `call` and `note`. A row with a blank, text in a number's place or an unknown
# category gets NA, and its note says why. A value outside its range gets a result and a note.
#
{% for heading, fact in model.facts.items() %}
{{ comment(heading ~ ": " ~ fact) }}
{% endfor %}
#
# The panel, with each feature's training range or categories:
{% for entry in model.entries %}
{{ comment("- " ~ entry.name ~ ": " ~ entry.hint) }}
{% endfor %}

predict_panel <- local({
  panel <- list(
  {% for entry in model.entries %}
    list(
      name = {{ text(entry.name) }},
      blank = {{ "NA" if entry.blank is none else r(entry.blank) }},
      {% if entry.span %}
      low = {{ r(entry.span[0]) }}, high = {{ r(entry.span[1]) }}, range = {{ text(entry.allowed) }},
      codes = c({{ entry.codes | map("string") | join(", ") }}),
      {% else %}
      spellings = data.frame(stringsAsFactors = FALSE, rbind(
        {% for way in entry.spellings %}
        c(text = {{ text(way.text) }}, position = {{ way.position }}, any_case = {{ way.any_case | upper }}){{ "," if not loop.last }}
        {% endfor %}
      )),
      {% endif %}
      encode = function(value) rbind(
        {% for column in entry.encoded %}
        {{ r(column) }}{{ "," if not loop.last }}
        {% endfor %}
      )
    ){{ "," if not loop.last }}
  {% endfor %}
  )
  calls <- c({% for call in model.answer.calls %}{{ text(call) }}{{ ", " if not loop.last }}{% endfor %})

  # Text from a file is taken for UTF-8 where it can be, whatever the session's locale.
  as_text <- function(cells) {
    text <- as.character(cells)
    Encoding(text) <- ifelse(Encoding(text) == "unknown" & validUTF8(text), "UTF-8", Encoding(text))
    text
  }

  # read.csv turns a heading such as "worst radius" into "worst.radius".
  column_of <- function(data, name) {
    place <- which(as_text(names(data)) == name)
    others <- setdiff(vapply(panel, `[[`, "", "name"), name)
    if (!length(place) && !make.names(name) %in% make.names(others)) {
      place <- which(names(data) == make.names(name))
    }
    if (length(place) != 1) {
      stop("data must have one column named '", name, "'.", call. = FALSE)
    }
    data[[place]]
  }

  category_of <- function(ways, text) {
    way <- match(text, ways$text)
    loose <- match(tolower(text), ifelse(as.logical(ways$any_case), tolower(ways$text), ""))
    as.numeric(ways$position)[ifelse(is.na(way), loose, way)]
  }

  # A column's values, which are NA where there is none to use, and a note for each cell.
  read_column <- function(feature, cells) {
    text <- if (is.numeric(cells)) sprintf("%.15g", cells) else as_text(cells)
    text <- trimws(gsub("[[:space:]]+", " ", text))
    blank <- is.na(cells) | text == ""
    if (is.null(feature$spellings)) {
      plain <- is.numeric(cells) || is.logical(cells)
      text[!grepl("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$", text)] <- NA
      value <- as.numeric(if (plain) cells else text)
      value[!is.finite(value)] <- NA
      note <- ifelse(value < feature$low | value > feature$high, paste({{ text(notes.outside) }}, feature$range), "")
      note[is.na(value)] <- {{ text(notes.text) }}
      coded <- value %in% feature$codes
      value[coded] <- feature$blank
      note[coded] <- if (is.na(feature$blank)) {{ text(notes.code) }} else ""
    } else {
      value <- category_of(feature$spellings, text)
      if (is.logical(cells)) {  # read.csv takes a column of "F" or "T" for logical.
        value <- ifelse(is.na(value), category_of(feature$spellings, substr(text, 1, 1)), value)
      }
      note <- ifelse(is.na(value), {{ text(notes.unknown) }}, "")
    }
    value[blank] <- feature$blank
    note[blank] <- if (is.na(feature$blank)) {{ text(notes.blank) }} else ""
    list(value = value, blank = blank, note = ifelse(note == "", "", paste(feature$name, note)))
  }

  # Each has an item or a column for every machine; `centres` has a column for every centre.
  intercepts <- {{ numbers(model.intercepts) }}
  all_slopes <- matrix(ncol = length(intercepts), {{ numbers(model.slopes.ravel()) }})
  {% if model.kernel %}
  all_coefficients <- matrix(ncol = length(intercepts), {{ numbers(model.coefficients.ravel()) }})
  centres <- matrix(nrow = nrow(all_slopes), {{ numbers(model.centres.ravel()) }})
  {% endif %}

  # `row` has a column for each sample, and so has the result, with a row for each machine.
  scores_of <- function(row) {
    {% if model.kernel %}
    similarities <- do.call(rbind, lapply(seq_len(ncol(centres)), function(k) {
      centre <- centres[, k]
      {{ r(model.kernel) }}
    }))
    {% endif %}
    do.call(rbind, lapply(seq_along(intercepts), function(k) {
      intercept <- intercepts[k]
      slopes <- all_slopes[, k]
      {% if model.kernel %}
      coefficients <- all_coefficients[, k]
      {% endif %}
      {{ r(model.score) }}
    }))
  }

  function(data) {
    data <- as.data.frame(data, check.names = FALSE, stringsAsFactors = FALSE)
    columns <- lapply(panel, function(feature) column_of(data, feature$name))
    count <- nrow(data)
    answers <- data.frame(
      {{ model.answer.column }} = rep(NA_real_, count), call = rep(NA_character_, count),
      note = rep("", count), row.names = attr(data, "row.names"), stringsAsFactors = FALSE
    )
    if (count == 0) return(answers)

    read <- Map(read_column, panel, columns)
    each <- function(part) lapply(read, `[[`, part)
    joined <- function(a, b) paste0(a, ifelse(a != "" & b != "", "; ", ""), b)
    empty <- Reduce(`&`, each("blank"))
    answers$note <- ifelse(empty, {{ text(notes.empty) }}, Reduce(joined, each("note")))
    complete <- which(!empty & !Reduce(`|`, lapply(each("value"), is.na)))
    if (!length(complete)) return(answers)

    encode <- function(feature, value) feature$encode(value[complete])
    scores <- scores_of(do.call(rbind, Map(encode, panel, each("value"))))
    score <- scores[1, ]
    answers${{ model.answer.column }}[complete] <- {{ r(model.answer.result) }}
    {% if model.answer.call %}
    answers$call[complete] <- calls[{{ r(model.answer.call) }}]
    {% endif %}
    overflowed <- complete[!is.finite(colSums(scores))]
    if (length(overflowed)) answers[overflowed, ] <- list(NA, NA, {{ text(notes.overflow) }})
    answers
  }
})
