// What the views' terms mean, for a reader who points at one.
import { type Child, h } from "./dom";

const MEANINGS: Record<string, string> = {
  AUC: "How often a case scores higher than a non-case: 0.5 is chance, and 1 is perfect.",
  Concordance: "How often, of two rows, the higher prediction has the event first. 0.5 is chance.",
  "Hazard ratio":
    "How many times as fast the event comes at high risk as at low. 1 is no difference.",
  "Kaplan-Meier curves":
    "The share still free of the event, allowing for rows that left the study.",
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
  Distance: "How far the sliders are from the observed row, in standard deviations.",
  "Members agree": "How many of the models trained on parts of the table make the same call.",
  "Members predict": "The range of the models that were trained on parts of the table.",
};

/** A term that shows its meaning on hover, or the plain text if it has none. */
export function explained(term: string): Child {
  return Object.hasOwn(MEANINGS, term) ? h("abbr", { title: MEANINGS[term] }, term) : term;
}
