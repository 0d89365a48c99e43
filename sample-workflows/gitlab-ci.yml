# Set LLM_API_KEY as a masked CI/CD variable, and clear "Protect variable".
# GitLab ticks that by default, and hides a protected variable from merge requests.
tool-calls:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pip install git+https://github.com/org/toolcall-gate@v1
    - toolcall-gate run --api-key-env LLM_API_KEY
  artifacts:
    when: always
    paths: [toolcall-gate-report]
    reports:
      junit: toolcall-gate-report/junit.xml
