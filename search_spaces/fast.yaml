# Models that are quick to fit and to score.
format_version: 1
include: [default]
only: [elm, logistic, grown, twin, robust, pruned]
