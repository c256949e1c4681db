package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// plan turns a policy into the helper's instructions. The caller removes their Scratch, even after an error.
func (t tier) plan(policy Policy, script string) (helper.Spec, error) {
	policy.Dir, policy.CacheDir = filepath.Clean(policy.Dir), filepath.Clean(policy.CacheDir)
	if info, err := os.Stat(policy.Dir); err != nil || !info.IsDir() {
		return helper.Spec{}, fmt.Errorf("the checkout %s is missing", policy.Dir)
	}
	files, err := newView(policy)
	if err != nil {
		return helper.Spec{}, err
	}
	user := &userSettings{home: files.home, checkout: policy.Dir}
	user.project, _ = resolve(policy.ProjectDir)
	tools := findToolchains(files, user)
	shell, err := findShell(tools.path)
	if err != nil {
		return helper.Spec{}, err
	}
	spec := helper.Spec{
		Argv: []string{shell, "-c", script}, Dir: policy.Dir, Network: policy.Network,
		Namespaces: t.strength == Full, Supervised: t.strength == LandlockOnly, Landlock: t.landlock,
	}
	temp := "/tmp"
	if !spec.Namespaces {
		if temp, err = os.MkdirTemp("", "ooda-"); err != nil {
			return helper.Spec{}, fmt.Errorf("make a temporary folder: %w", err)
		}
		spec.Scratch = temp
		files.add(temp, helper.Write)
	}
	env := newEnvironment(policy, tools, user, temp)
	user.env = env
	if err := user.fillHome(policy.CacheDir, tools); err != nil {
		return spec, fmt.Errorf("prepare the cache %s: %w", policy.CacheDir, err)
	}
	spec.Env = env.list()
	if t.strength == None {
		return spec, nil
	}
	for _, path := range append(env.filesNamed(), user.paths...) {
		files.offer(path)
	}
	files.hideSecrets()
	if err := files.hideMissing(policy.Hide); err != nil {
		return spec, err
	}
	spec.Paths = files.rules()
	return t.complete(spec, policy, env.outsidePorts(user.addresses))
}

func findShell(path []string) (string, error) {
	for _, name := range []string{"bash", "sh"} {
		if shell := lookPath(append([]string{"/bin", "/usr/bin"}, path...), name); shell != "" {
			return shell, nil
		}
	}
	return "", fault.Finalf("neither bash nor sh is on PATH: install one")
}

func lookPath(dirs []string, name string) string {
	for _, dir := range dirs {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return file
		}
	}
	return ""
}
