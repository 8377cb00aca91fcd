# Explains the pipeline's failed jobs. Set EXPLAIN_IMAGE, and EXPLAIN_TOKEN with the scope
# read_api. The logs come from GitLab itself, where its masked variables are masked already.
whyerr:
  stage: .post
  when: on_failure
  allow_failure: true
  image:
    name: $EXPLAIN_IMAGE
    entrypoint: [""]
  variables:
    GIT_STRATEGY: none
  dependencies: []
  script:
    - |
      python - <<'END'
      import os, subprocess, httpx

      project = "{CI_API_V4_URL}/projects/{CI_PROJECT_ID}".format_map(os.environ)
      token = {"Authorization": "Bearer " + os.environ["EXPLAIN_TOKEN"]}
      gitlab = httpx.Client(base_url=project, headers=token, follow_redirects=True, timeout=60)
      failed = f"/pipelines/{os.environ['CI_PIPELINE_ID']}/jobs?scope[]=failed"
      for job in gitlab.get(failed).raise_for_status().json():
          if not job["allow_failure"]:
              log = gitlab.get(f"/jobs/{job['id']}/trace").raise_for_status().content
              title = f"\n## Job {job['id']}: {job['web_url']}"
              with open("whyerr.md", "a") as summary:
                  print(title, file=summary)
              print(title, flush=True)
              subprocess.run(["whyerr", "ask", "--summary", "whyerr.md"], input=log)
      END
  artifacts:
    when: always
    expose_as: Why it failed
    paths: [whyerr.md]
