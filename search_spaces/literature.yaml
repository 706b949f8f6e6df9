# Every published algorithm under its own name. Each is first tried with its preset's settings and
# a sweep over C (over L where it has no penalty). Later trials go to those that lead.
format_version: 1
include: [pso-telm]
models:
  RELM: {preset: RELM, sweep: &C {C: [0.01, 0.1, 1, 10, 100]}, params: &plain {scale: &width {low: 0.25, high: 4, log: true}}}
  KELM: {preset: KELM, sweep: *C, params: *plain, without_stored_rows: &synthetic {centres: synthetic}}
  TELM: {preset: TELM, sweep: *C, params: &twin {scale: *width, push: {low: 0.03, high: 30, log: true}}}
  RBELM: {preset: RBELM, sweep: *C, params: *plain}
  OP-ELM: {preset: OP-ELM, sweep: *C, params: *plain}
  ELM: {preset: ELM, sweep: &L {L: [0.25, 0.5, 1, 2]}, params: *plain}
  WELM: {preset: WELM, sweep: *C, params: *plain}
  RVFL: {preset: RVFL, sweep: *C, params: *plain}
  RKELM: {preset: RKELM, sweep: *C, params: *plain, without_stored_rows: *synthetic}
  OS-ELM: {preset: OS-ELM, sweep: *C, params: *plain}
  I-ELM: {preset: I-ELM, sweep: *L, params: *plain}
  EI-ELM: {preset: EI-ELM, sweep: *L, params: *plain}
  EM-ELM: {preset: EM-ELM, sweep: *C, params: *plain}
  EELM: {preset: EELM, sweep: *C, params: {L: [10, 20, 40]}, without_stored_rows: *synthetic}
  P-ELM: {preset: P-ELM, sweep: *C, params: *plain}
  CS-ELM: {preset: CS-ELM, sweep: *C, params: *plain}
  TS-ELM: {preset: TS-ELM, sweep: *C, params: *plain}
  C-ELM: {preset: C-ELM, sweep: *C, params: *plain}
  LSTSVM: {preset: LSTSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
  LSTELM: {preset: LSTELM, sweep: *C, params: *twin}
  ELSTSVM: {preset: ELSTSVM, sweep: *C, params: *twin}
  TMPELM: {preset: TMPELM, sweep: *C, params: *plain}
  ULTELMC: {preset: ULTELMC, sweep: *C, params: *twin}
  ULTRVFLC: {preset: ULTRVFLC, sweep: *C, params: *twin}
  GLTRVFL: {preset: GLTRVFL, sweep: *C, params: *twin}
  TRVFL: {preset: TRVFL, sweep: *C, params: *twin}
  TWSVM: {preset: TWSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
  nu-PTSVM: {preset: nu-PTSVM, sweep: *C, params: *plain, without_stored_rows: *synthetic}
  ALD-TSVM: {preset: ALD-TSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
  SPTELM: {preset: SPTELM, sweep: *C, params: *twin}
  FRTELM: {preset: FRTELM, sweep: *C, params: *twin}
  Lap-TPMELM: {preset: Lap-TPMELM, sweep: *C, params: *plain}
  IFTSVM: {preset: IFTSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
  RCTSVM: {preset: RCTSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
  FSTBSVM: {preset: FSTBSVM, sweep: *C, params: *twin, without_stored_rows: *synthetic}
starts:
  - {model: RELM, scale: 1}
  - {model: KELM, scale: 1}
  - {model: TELM, scale: 1, push: 1}
  - {model: RBELM, scale: 1}
  - {model: OP-ELM, scale: 1}
  - {model: ELM, scale: 1}
  - {model: WELM, scale: 1}
  - {model: RVFL, scale: 1}
  - {model: RKELM, scale: 1}
  - {model: OS-ELM, scale: 1}
  - {model: I-ELM, scale: 1}
  - {model: EI-ELM, scale: 1}
  - {model: EM-ELM, scale: 1}
  - {model: EELM, L: 20}
  - {model: P-ELM, scale: 1}
  - {model: CS-ELM, scale: 1}
  - {model: TS-ELM, scale: 1}
  - {model: C-ELM, scale: 1}
  - {model: LSTSVM, scale: 1, push: 1}
  - {model: LSTELM, scale: 1, push: 1}
  - {model: ELSTSVM, scale: 1, push: 1}
  - {model: TMPELM, scale: 1}
  - {model: ULTELMC, scale: 1, push: 1}
  - {model: ULTRVFLC, scale: 1, push: 1}
  - {model: GLTRVFL, scale: 1, push: 1}
  - {model: TRVFL, scale: 1, push: 1}
  - {model: TWSVM, scale: 1, push: 1}
  - {model: nu-PTSVM, scale: 1}
  - {model: ALD-TSVM, scale: 1, push: 1}
  - {model: SPTELM, scale: 1, push: 1}
  - {model: FRTELM, scale: 1, push: 1}
  - {model: Lap-TPMELM, scale: 1}
  - {model: IFTSVM, scale: 1, push: 1}
  - {model: RCTSVM, scale: 1, push: 1}
  - {model: FSTBSVM, scale: 1, push: 1}
