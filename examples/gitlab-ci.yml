---
# For a repository that `ssdlab init` began, and one shell runner of your own that reaches the rigs.
# The campaign may last longer than any job: the first job starts it, and the others only wait for it.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

stages: [start, wait, judge]

default:
  tags: [ssd-lab]

variables:
  RESULTS: /srv/ssdlab/results
  # A job that is retried has the same id, and so resumes.
  RUN: ci-$CI_PIPELINE_ID
  # The playbook needs its files and its Python after this job's workspace is gone.
  LAB: /srv/ssdlab/labs/ci-$CI_PIPELINE_ID

start:
  stage: start
  script:
    - mkdir -p "$LAB" && cp -r . "$LAB" && cd "$LAB"
    # requirements.txt names ssdlab's wheel or repository.
    - python3 -m venv .venv && .venv/bin/pip install -r requirements.txt
    - .venv/bin/ssdlab start -e "lab_results_dir=$RESULTS lab_run_id=$RUN lab_baseline=last-5"

# Six jobs of a day each, one after another. The last stage gives the verdict.
wait:
  stage: wait
  parallel: 6
  resource_group: ssd-lab
  timeout: 24h
  script:
    - cd "$LAB" && { .venv/bin/ssdlab wait "$RESULTS/$RUN" --timeout 23h || true; }

judge:
  stage: judge
  timeout: 6h
  script:
    # A run that is over is left as it is.
    - cd "$LAB" && { .venv/bin/ssdlab stop "$RESULTS/$RUN" || true; }
    - .venv/bin/ssdlab check "$RESULTS/$RUN"
  after_script:
    - cp "$RESULTS/$RUN/report.html" "$RESULTS/$RUN/junit.xml" "$RESULTS/$RUN/summary.md" .
    # Only a large run has this folder.
    - cp -r "$RESULTS/$RUN/report-in-full" . || true
  artifacts:
    when: always
    paths: [report.html, report-in-full, summary.md]
    reports:
      junit: junit.xml
