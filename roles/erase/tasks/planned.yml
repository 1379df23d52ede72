---
# For a review. It reads none of the role's variables, so that nothing is erased otherwise than the plan has said.
- name: Erase as planned
  ssd.lab.erase:
    tests: "{{ __lab_due }}"
    run_dir: "{{ plan_result.run_dir }}"
  register: erase_result
