"""The files of an apt mirror, a Python index and a git remote, each with one thing in it."""

import subprocess

from support.package_index import save_wheel

_SCRIPT = """
mkdir -p deb/DEBIAN deb/usr/share apt
printf '%s\\n' 'Package: greeting' 'Version: 1' 'Architecture: all' 'Maintainer: none' \\
    'Description: one file' >deb/DEBIAN/control
echo from apt >deb/usr/share/greeting
chmod -R a+rX deb
dpkg-deb --build deb apt/greeting.deb
cp deb/DEBIAN/control apt/Packages
printf 'Filename: greeting.deb\\nSize: %s\\nSHA256: %s\\n' \\
    $(wc -c <apt/greeting.deb) $(sha256sum apt/greeting.deb | cut -c-64) >>apt/Packages

git init -q source
echo from git >source/greeting
git -C source add greeting
git -C source -c user.name=test -c user.email=test@example.org commit -qm Greet
git clone -q --bare source greeting.git
git -C greeting.git update-server-info
"""


def fill_mirrors(folder):
    """As apt/, simple/ and greeting.git, which a server of static files can serve."""
    subprocess.run(["sh", "-ec", _SCRIPT], cwd=folder, check=True, capture_output=True)
    project = folder / "simple/greeting"
    project.mkdir(parents=True)
    save_wheel(project, "greeting", files={"greeting.py": "print('from pip')\n"})
    [wheel] = project.iterdir()
    (project / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
