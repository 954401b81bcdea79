"""Label Studio as its users meet it."""

import secrets

import httpx

LABELS = ["sports", "politics", "science", "arts"]


def interface(*questions):
    choices = "".join(f'<Choice value="{label}"/>' for label in LABELS)
    tags = "".join(f'<Choices name="{name}" toName="text">{choices}</Choices>' for name in questions)
    return f'<View><Text name="text" value="$text"/>{tags}</View>'


def result(*labels):
    return [{"type": "choices", "from_name": "topic", "to_name": "text", "value": {"choices": list(labels)}}]


class Account:
    def __init__(self, url, token, email="admin@example.com"):
        self.url, self.token, self.email = url, token, email
        self.http = httpx.Client(base_url=f"{url}/api/", timeout=120, trust_env=False, verify=False)
        self.http.headers["Authorization"] = f"Token {token}"

    @classmethod
    def sign_up(cls, url):
        email = f"simulated-{secrets.token_hex(4)}@example.com"
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as browser:
            browser.get("/user/signup/")
            form = {
                "email": email,
                "password": secrets.token_hex(),
                "csrfmiddlewaretoken": browser.cookies["csrftoken"],
            }
            browser.post("/user/signup/", data=form)
            return cls(url, browser.get("/api/current-user/token").json()["token"], email)

    def call(self, method, path, body=None, **query):
        reply = self.http.request(method, path, json=body, params=query)
        assert reply.is_success, f"{reply.status_code} {reply.text[:300]}"
        return reply.json() if reply.content else None

    @property
    def id(self):
        return next(user["id"] for user in self.call("GET", "users/") if user["email"] == self.email)

    def new_project(self, tasks, **settings):
        """A number makes tasks whose ids are `t0`, `t1`…"""
        id = self.call("POST", "projects/", {"title": "Topics", "label_config": interface("topic")} | settings)["id"]
        if isinstance(tasks, int):
            tasks = [{"data": {"id": f"t{n}", "text": f"Text {n}"}} for n in range(tasks)]
        if tasks:
            self.call("POST", f"projects/{id}/import", tasks)
        return id

    def tasks(self, project):
        return sorted(self.call("GET", "tasks/", project=project, page_size=5000, fields="all")["tasks"], key=_number)

    def next(self, project):
        reply = self.http.get(f"projects/{project}/next/")
        return reply.json() if reply.is_success else None

    def annotate(self, task, *labels):
        """Without a label, it is a skip."""
        body = {"result": result(*labels) if labels else [], "was_cancelled": not labels}
        return self.call("POST", f"tasks/{task['id']}/annotations/", body)

    def edit(self, annotation, label):
        self.call("PATCH", f"annotations/{annotation['id']}/", {"result": result(label)})


def _number(task):
    return task["id"]
