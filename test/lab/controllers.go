package lab

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// StartControllers starts the controller manager, with all of its default controllers, and the scheduler.
// Stop ends them, and fails if one has ended before.
func (l *Lab) StartControllers() error {
	// This is the key pair with which the API server checks the tokens of service accounts.
	signer := filepath.Join(l.env.ControlPlane.GetAPIServer().CertDir, "sa-signer")
	err := l.startComponent("kube-controller-manager",
		"--use-service-account-credentials",
		"--service-account-private-key-file="+signer+".key",
		"--cluster-signing-cert-file="+signer+".crt",
		"--cluster-signing-key-file="+signer+".key",
		// It creates this folder, by default under /usr.
		"--flex-volume-plugin-dir="+filepath.Join(l.dir, "volume-plugins"),
	)
	if err != nil {
		return err
	}
	return l.startComponent("kube-scheduler")
}

func (l *Lab) startComponent(name string, flags ...string) error {
	common := []string{
		"--kubeconfig=" + l.Kubeconfig,
		"--secure-port=0",
		// A leader that is late with its Lease exits, and a busy machine makes it late.
		"--leader-elect-lease-duration=3m",
		"--leader-elect-renew-deadline=2m",
	}
	command := exec.Command(l.Tool(name), slices.Concat(common, flags)...)
	var output strings.Builder
	command.Env = Environ(l.dir, l.Kubeconfig)
	command.Stderr = &output
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	l.stops = append(l.stops, func() error {
		select {
		case <-ended:
			return fmt.Errorf("%s ended early, with %s:\n%s", name, command.ProcessState, lastLines(output.String(), 20))
		default:
			err := command.Process.Kill()
			<-ended
			return err
		}
	})
	return nil
}

func lastLines(text string, count int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(0, len(lines)-count):], "")
}
