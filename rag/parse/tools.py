"""The tools that whyerr can tell apart. It needs no record of one to know that it spoke."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto


class Kind(Enum):
    LANGUAGE = auto()  # Its compiler and runtime, which speak for any program written in it.
    PROGRAM = auto()  # A command or a library.
    SERVER = auto()  # Its messages reach the user through any client.
    LAUNCHER = auto()  # It mostly shows the output of other tools.


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    kind: Kind = Kind.PROGRAM
    parent: str = ""  # The language or tool whose errors it may print too.
    aliases: tuple[str, ...] = ()  # Its other commands, packages and names.
    signs: tuple[str, ...] = ()  # Texts that only its output has.
    platform: str = ""  # Where it runs, if not everywhere.


def _tools(kind: Kind, parent: str, *rows: str, platform: str = "") -> list[Tool]:
    """Read rows of the form `name alias alias | sign | sign`."""
    cells = [row.split(" | ") for row in rows]
    return [
        Tool(name, kind, parent, tuple(aliases), tuple(signs), platform)
        for names, *signs in cells
        for name, *aliases in [names.split()]
    ]


def _programs(parent: str, *rows: str, platform: str = "") -> list[Tool]:
    return _tools(Kind.PROGRAM, parent, *rows, platform=platform)


# fmt: off
TOOLS = [
    # A language is named as in index.entry.language_of. Its signs are in languages/.
    *_tools(
        Kind.LANGUAGE, "",
        "python python2 python3 py ipython", "javascript js node nodejs", "go golang",
        "jvm java javac jdk kotlin kotlinc scala", "rust rustc", "ruby irb", "php", "swift", "dart",
        "c gcc g++ cc c++ cpp cc1 cc1plus clang clang++", "csharp c# dotnet .net msbuild nuget",
        "elixir iex", "perl | in @INC | at -e line | .pl line | .pm line", "lua",
        "haskell ghc cabal", "julia", "rscript",
    ),
    *_tools(
        Kind.LAUNCHER, "",
        "shell bash sh zsh dash ksh fish sudo env cd", "powershell pwsh",
        "ansible ansible-playbook", "make gmake makefile | make: *** | make[",
        "ninja | ninja: build stopped", "bazel", "nix",
        "docker podman dockerfile docker-compose compose buildkit buildx buildah"
        " | Error response from daemon | failed to solve: | executor failed running",
        "kubernetes kubectl k8s kubelet minikube k3s eks aks gke | Error from server (",
        "gdb lldb valgrind", "jenkins",
    ),
    *_tools(Kind.LAUNCHER, "", "systemd systemctl journalctl", platform="Linux"),
    *_tools(
        Kind.SERVER, "",
        "postgresql postgres psql pg pg_dump pg_restore psycopg psycopg2 asyncpg | org.postgresql.",
        "mysql mariadb mysqld mysqldump pymysql mysql2 mysqldb | com.mysql.", "sqlite sqlite3",
        "redis redis-cli redis-server valkey ioredis jedis", "mongodb mongo mongosh pymongo",
        "elasticsearch opensearch", "kafka", "rabbitmq", "mssql sqlcmd | SQL Server", "cassandra",
        "oracle sqlplus | ORA-", "ldap ldapsearch | LDAP ", "memcached", "clickhouse", "snowflake",
    ),
    *_programs(
        "shell",
        "coreutils cat chmod chown cp cut date dd df diff du expr find file grep gunzip gzip head"
        " kill ln ls mkdir mount mv rm rmdir sed awk sort stat tail tar tee touch tr umount unzip"
        " wc xargs xz",
    ),
    *_programs(
        "python",
        "pip pip3 pipx venv virtualenv setuptools | (from versions: | a problem with pip",
        "uv uvx | uv.lock", "poetry | poetry.lock", "conda mamba anaconda | Solving environment:",
        "pipenv", "pytest py.test | short test summary | test session starts", "mypy", "ruff",
        "django django-admin manage.py", "flask werkzeug jinja jinja2", "fastapi uvicorn starlette",
        "pydantic | errors.pydantic.dev", "sqlalchemy alembic | sqlalche.me", "celery", "airflow",
        "requests httpx urllib3", "numpy", "pandas", "scipy", "sklearn scikit-learn", "matplotlib",
        "torch pytorch", "tensorflow keras", "jax", "opencv cv2", "jupyter jupyterlab", "gunicorn",
        "huggingface transformers huggingface_hub diffusers peft", "streamlit", "pyinstaller",
    ),
    *_programs(
        "javascript",
        "npm npx node-gyp gyp | npm ERR! | npm error | npm warn | npm WARN | gyp ERR!",
        "yarn | yarn run v | yarnpkg.com | error Command failed with exit code",
        "pnpm | ERR_PNPM_", "bun", "deno", "nvm",
        "typescript tsc ts-node tsx | error TS", "eslint", "prettier", "babel", "webpack",
        "vite rollup esbuild | [vite]", "jest | Test suite failed to run", "vitest", "mocha",
        "react reactjs react-dom", "vue vuejs nuxt | [Vue warn]", "angular ng", "svelte sveltekit",
        "express expressjs", "nestjs", "prisma | pris.ly/", "mongoose", "sequelize", "electron",
        "cypress", "puppeteer", "tailwind tailwindcss",
    ),
    *_programs("react", "nextjs next.js | nextjs.org/docs", "react-native expo"),
    *_programs(
        "jvm",
        "gradle gradlew | * What went wrong: | Execution failed for task | > Task :",
        "maven mvn mvnw | Failed to execute goal | org.apache.maven | -> [Help 1]", "sbt", "tomcat",
        "spring spring-boot hibernate jpa | org.springframework. | org.hibernate.",
        "spark pyspark | org.apache.spark", "android adb", "lombok",
    ),
    *_programs("rust", "cargo rustup | Cargo.toml | Cargo.lock"),
    *_programs("c", "linker ld ld.lld lld collect2", "cmake | CMake Error | CMakeLists.txt"),
    *_programs("ruby", "gem rubygems | While executing gem", "bundler bundle | Gemfile", "rails"),
    *_programs("ruby", "rake", "cocoapods | CocoaPods"),
    *_programs("php", "composer", "laravel artisan", "symfony", "wordpress"),
    *_programs("ssh", "git", "rsync"),
    *_programs("git", "gh"),
    *_programs("dart", "flutter"),
    *_programs("kubernetes", "helm | UPGRADE FAILED | INSTALLATION FAILED", "kubeadm", "kustomize"),
    *_programs("", "apt apt-get dpkg", "dnf yum rpm", "apk", "pacman", platform="Linux"),
    *_programs("", "xcode xcodebuild | .xcodeproj", platform="macOS"),
    *_programs(
        "",
        "ssh openssh scp sftp sshd ssh-add | (publickey | Host key verification",
        "curl libcurl | curl: (", "wget",
        "nginx", "apache apache2 httpd", "openssl", "gpg", "jq", "ffmpeg", "brew homebrew",
        "terraform tofu", "pulumi", "vagrant", "aws boto3 botocore s3 | ) when calling the ",
        "gcloud gsutil | (gcloud.", "azure az", "firebase", "heroku", "ros2 ros", "unity",
        "selenium webdriver", "playwright", "svn subversion", "hg mercurial", "perforce p4",
    ),
]
# fmt: on
TOOL_NAMED = {name: tool for tool in TOOLS for name in (tool.name, *tool.aliases)}


@dataclass(frozen=True, slots=True)
class Printer:
    """Who may have printed a paste. Empty where it shows nobody."""

    name: str = ""  # Of the likeliest one, as the paste spells it.
    tools: frozenset[Tool] = frozenset()  # All that it shows, with their parents.
    platform: str = ""

    @property
    def language(self) -> str:
        """The language of its tools, if they have just one."""
        names = [tool.name for tool in self.tools if tool.kind is Kind.LANGUAGE]
        return names[0] if len(names) == 1 else ""

    def rules_out(self, tool: Tool) -> bool:
        """Whether a record of this tool is another tool's."""
        if tool in self.tools:
            return False
        if tool.platform and self.platform not in ("", tool.platform):
            return True
        kinds = {one.kind for one in self.tools}
        if tool.kind is Kind.SERVER:
            return Kind.SERVER in kinds
        if Kind.PROGRAM in kinds or kinds <= {Kind.LAUNCHER}:
            return Kind.PROGRAM in kinds
        # Where a language shows and no library does, any of its libraries may have spoken.
        return self.tools.isdisjoint(with_parents([tool]))


def with_parents(tools: Iterable[Tool]) -> Iterator[Tool]:
    for tool in tools:
        yield tool
        if tool.parent:
            yield from with_parents([TOOL_NAMED[tool.parent]])
