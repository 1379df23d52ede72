---
# For a repository that `ssdlab init` began, and a runner of your own that reaches the rigs.
review:
  tags: [ssd-lab]
  # Two runs would only refuse each other's drives.
  resource_group: ssd-lab
  timeout: 12h
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  variables:
    RESULTS: /srv/ssdlab/results
    # A job that is retried has the same id, and so resumes.
    RUN: ci-$CI_PIPELINE_ID
    # Ansible ignores an ansible.cfg that it finds in a folder that all may write.
    ANSIBLE_CONFIG: $CI_PROJECT_DIR/ansible.cfg
  script:
    # requirements.txt names ssdlab's wheel or repository.
    - python3 -m venv .venv && . .venv/bin/activate && pip install -r requirements.txt
    - ansible-playbook ssd.lab.review -e "lab_results_dir=$RESULTS lab_run_id=$RUN lab_baseline=last-5" || true
    - ssdlab check "$RESULTS/$RUN"
  after_script:
    - cp "$RESULTS/$RUN/report.html" "$RESULTS/$RUN/junit.xml" "$RESULTS/$RUN/summary.md" .
  artifacts:
    when: always
    paths: [report.html, summary.md]
    reports:
      junit: junit.xml
