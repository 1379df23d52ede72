---
# For a review, after the erase. It reads none of the role's variables, so that each test gets its planned format.
- name: Format as planned
  ssd.lab.format:
    tests: "{{ __lab_due }}"
    run_dir: "{{ plan_result.run_dir }}"
  register: format_result
