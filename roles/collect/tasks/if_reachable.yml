---
- name: Bring results home, if the host can be reached
  block:
    - name: Collect the results
      ansible.builtin.import_tasks: main.yml
  rescue:
    - name: Leave the rest on the host
      ansible.builtin.debug:
        msg: The run's last lines say how to fetch it.
