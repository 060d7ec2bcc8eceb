// What the views' terms mean, for a reader who points at one.
import { type Child, h } from "./dom";

const MEANINGS: Record<string, string> = {
  AUC: "How often a case scores higher than a non-case: 0.5 is chance, and 1 is perfect.",
  Concordance: "How often, of two rows, the higher prediction has the event first. 0.5 is chance.",
  "Hazard ratio":
    "How many times as fast the event comes at high risk as at low. 1 is no difference.",
  "Kaplan-Meier curves":
    "The share still free of the event, allowing for rows that left the study.",
  "Mean AUC": "Each class’s AUC against the rest, averaged: 0.5 is chance, and 1 is perfect.",
  "Survival curve": "This row’s chance of no event yet. The dashed curve is the row as observed.",
  "Log relative hazard": "How fast the event comes, against the average row’s 0. Higher is worse.",
  "R²": "The share of the target’s variance that is predicted: 0 is no better than its mean.",
  RMSE: "Root mean squared error: the typical miss, in the target’s units.",
  "Mean absolute error": "The average miss, in the target’s units.",
  Sensitivity: "The share of the cases that are found.",
  Specificity: "The share of the non-cases that are cleared.",
  PPV: "Positive predictive value: the share of the positive calls that are right.",
  NPV: "Negative predictive value: the share of the negative calls that are right.",
  "ROC curve": "Cases found against false alarms, at every threshold. Upper left is best.",
  Calibration: "How often the class occurred at each predicted probability. The diagonal is right.",
  "Decision curve": "The gain from acting on the model. It helps where it is above both guides.",
  Residuals: "Each miss against its prediction. They should scatter evenly around 0.",
  "Selection score": "The score that steered the search. It runs high, so do not report it.",
  "Backward path": "Starts from all the features, and drops the least useful at each step.",
  "Ridge path": "Starts from none, and adds the feature that the panel most lacks at each step.",
  "Members' range": "The lowest and highest score of the models trained on parts of the table.",
  "Size not allowed": "Shown for comparison: min_features or max_features rules this size out.",
  "Support vectors": "The training rows that have a say in the model’s predictions.",
  "At the bound": "Rows with the largest say that one row may have. Check their labels.",
  Centres: "Means of several training rows, which the model rests on in their place.",
  Boundary: "Where the prediction changes.",
  Distance: "How far the sliders are from the observed row, in standard deviations.",
  "Members agree": "How many of the models trained on parts of the table make the same call.",
  "Members predict": "The range of the models that were trained on parts of the table.",
};

export function meaningOf(term: string): string {
  return Object.hasOwn(MEANINGS, term) ? MEANINGS[term] : "";
}

/** A term that shows its meaning on hover, or the plain text if it has none. */
export function explained(term: string): Child {
  return meaningOf(term) ? h("abbr", { title: meaningOf(term) }, term) : term;
}
