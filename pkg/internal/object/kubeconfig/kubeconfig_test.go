package kubeconfig

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"allot.dev/allot/pkg/internal/object/config"
)

const (
	secret    = "s3cr3t-t0ken"
	server    = "server: 'https://127.0.0.1:6443'"
	withToken = "token: " + secret
)

func file(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: here
contexts: [{name: here, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {%s}}]
users: [{name: u, user: {%s}}]
`, cluster, user)
}

func TestRefusedKubeconfigs(t *testing.T) {
	good := file(server, withToken)
	data := base64.StdEncoding.EncodeToString([]byte(secret))
	for name, c := range map[string]struct {
		text   string
		reason Reason
		says   string
	}{
		"program":          {file(server, "exec: {command: "+secret+"}"), Insecure, "exec"},
		"auth provider":    {file(server, "auth-provider: {name: oidc, config: {id-token: "+secret+"}}"), Insecure, "auth-provider"},
		"password":         {file(server, "username: me, password: "+secret), Insecure, "password"},
		"token file":       {file(server, "tokenFile: "+secret), Insecure, "tokenFile"},
		"certificate file": {file(server, "client-certificate: "+secret), Insecure, "client-certificate"},
		"key file":         {file(server, withToken+", client-key: "+secret), Insecure, "client-key"},
		"authority file":   {file(server+", certificate-authority: "+secret, withToken), Insecure, "certificate-authority"},
		"no TLS check":     {file(server+", insecure-skip-tls-verify: true", withToken), Insecure, "insecure-skip"},
		"proxy":            {file(server+", proxy-url: 'http://me:"+secret+"@127.0.0.1'", withToken), Insecure, "proxy-url"},
		"http":             {file("server: 'http://127.0.0.1'", withToken), Insecure, "https://"},
		"no scheme":        {file("server: '127.0.0.1:6443'", withToken), Insecure, "https://"},
		"no server":        {file("", withToken), Insecure, "without a server"},
		"password in URL":  {file("server: 'https://me:"+secret+"@127.0.0.1'", withToken), Insecure, "no user"},
		"query in URL":     {file("server: 'https://127.0.0.1?t="+secret+"'", withToken), Insecure, "query"},
		"bad host":         {file("server: 'https://a_b'", withToken), Insecure, "DNS name"},
		"in another entry": {strings.Replace(good, "users: [", "users: [{name: v, user: {tokenFile: a}}, ", 1), Insecure, "tokenFile"},
		"not YAML":         {good + "\t" + secret + ": [", Insecure, "cannot be parsed"},
		"a bare token":     {secret, Insecure, "cannot be parsed"},
		"wrong type":       {file(server, "token: ["+secret+"]"), Insecure, "cannot be parsed"},
		"a user twice":     {strings.Replace(good, "users: [", "users: [{name: u, user: {"+withToken+"}}, ", 1), Insecure, "cannot be parsed"},
		"empty":            {"", Unusable, "current-context"},
		"unknown context":  {strings.Replace(good, "context: here", "context: "+secret, 1), Unusable, "current-context"},
		"unknown user":     {strings.Replace(good, "user: u", "user: "+secret, 1), Unusable, "does not have"},
		"no credentials":   {file(server, ""), Unusable, "no credentials"},
		"broken token":     {file(server, `token: "`+secret+`\nmore"`), Unusable, "line break"},
		"bad authority":    {file(server+", certificate-authority-data: "+data, withToken), Unusable, "PEM"},
		"bad key":          {file(server, "client-key-data: "+data), Unusable, "PEM"},
		"too large":        {good + strings.Repeat("#", MaxSize), Unreadable, "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			settings, refusal := Parse([]byte(c.text))
			g.Expect(settings).To(BeNil())
			g.Expect(refusal.Reason).To(Equal(c.reason), refusal.Message)
			g.Expect(refusal.Message).To(ContainSubstring(c.says))
			g.Expect(refusal.Message).NotTo(Or(ContainSubstring(secret), ContainSubstring(data)))
		})
	}
}

func TestKubeconfigsAsPeopleSaveThem(t *testing.T) {
	good := file(server, withToken)
	asJSON, _ := yaml.YAMLToJSON([]byte(good))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	for name, text := range map[string]string{
		"plain":               good,
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"),
		"UTF-16":              wide,
		"JSON":                string(asJSON),
		"JSON with a BOM":     "\ufeff" + string(asJSON),
		"newline in token":    file(server, `token: "`+secret+`\n"`),
		"an unused exec user": strings.Replace(good, "users: [", "users: [{name: v, user: {exec: {command: a}}}, ", 1),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			settings, refusal := Parse([]byte(text))
			g.Expect(refusal).NotTo(HaveOccurred())
			g.Expect(settings.Host).To(Equal("https://127.0.0.1:6443"))
			g.Expect(settings.BearerToken).To(Equal(secret))
			g.Expect(settings.ExecProvider).To(BeNil())
		})
	}
}

func TestClientCertificate(t *testing.T) {
	g := NewWithT(t)
	certificate, key, err := cert.GenerateSelfSignedCertKey("manager", nil, nil)
	g.Expect(err).NotTo(HaveOccurred())
	encode := base64.StdEncoding.EncodeToString
	settings, refusal := Parse([]byte(file(server, "client-certificate-data: "+encode(certificate)+", client-key-data: "+encode(key))))
	g.Expect(refusal).NotTo(HaveOccurred())
	g.Expect(settings.KeyData).To(Equal(key))
}

// askVersion makes one request of a server, through a kubeconfig.
func askVersion(t *testing.T, handler http.HandlerFunc) error {
	t.Helper()
	g := NewWithT(t)
	worker := httptest.NewTLSServer(handler)
	t.Cleanup(worker.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: worker.Certificate().Raw})
	text, err := Write("worker", &clientcmdapi.Cluster{Server: worker.URL, CertificateAuthorityData: authority}, secret)
	g.Expect(err).NotTo(HaveOccurred())
	settings, refusal := Parse(text)
	g.Expect(refusal).NotTo(HaveOccurred())
	_, err = discovery.NewDiscoveryClientForConfigOrDie(settings).ServerVersion()
	return err
}

func TestAnErrorPageThatQuotesTheToken(t *testing.T) {
	err := askVersion(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot route "+r.Header.Get("Authorization"), http.StatusBadGateway)
	})
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("cannot route Bearer ***"), Not(ContainSubstring(secret)))))
}

func TestTheTokenFollowsNoRedirect(t *testing.T) {
	g := NewWithT(t)
	var reached atomic.Bool
	other := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	err := askVersion(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	g.Expect(err).To(MatchError(ErrRedirected))
	g.Expect(reached.Load()).To(BeFalse())
}

func TestPathsAreConfined(t *testing.T) {
	g := NewWithT(t)
	top := t.TempDir()
	folder := filepath.Join(top, "kubeconfigs")
	in := func(name string) string { return folder + "/" + name }
	for _, err := range []error{
		os.MkdirAll(in("..data"), 0o700),
		os.WriteFile(in("..data/east"), []byte("east"), 0o600),
		os.WriteFile(folder+"-other", []byte("other"), 0o600),
		os.Symlink("..data/east", in("mounted")),
		os.Symlink(in("..data/east"), in("absolute")),
		os.Symlink(folder+"-other", in("out")),
	} {
		g.Expect(err).NotTo(HaveOccurred())
	}

	for _, path := range []string{in("..data/east"), in("mounted"), in("absolute")} {
		g.Expect(ReadFile(folder, path)).To(BeEquivalentTo("east"), path)
	}
	for path, says := range map[string]string{
		"mounted":                  "must be absolute",
		folder + "-other":          "below",
		in("../kubeconfigs-other"): "below",
		in("out"):                  "below",
		in("west"):                 "no file",
		in("..data"):               "not a regular file",
	} {
		text, refusal := ReadFile(folder, path)
		g.Expect(text).To(BeNil(), path)
		g.Expect(refusal).To(And(HaveField("Reason", Unreadable), HaveField("Message", ContainSubstring(says))), path)
	}
}

// provider returns an access provider whose program is a shell script.
func provider(name, script string) config.AccessProvider {
	return config.AccessProvider{Name: name, Exec: clientcmdapi.ExecConfig{
		Command: "sh", Args: []string{"-c", script}, ProvideClusterInfo: true,
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never",
	}}
}

func profile(status string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("status: {"+status+"}"), &object.Object); err != nil {
		panic(err)
	}
	return object
}

func TestAProfilesCredentialProgram(t *testing.T) {
	g := NewWithT(t)
	worker := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	defer worker.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: worker.Certificate().Raw})
	offered := profile(fmt.Sprintf(`accessProviders: [{name: second, cluster: {}}],
  credentialProviders: [{name: first, cluster: {server: %q, certificate-authority-data: %s,
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: east}}]}}]`,
		worker.URL, base64.StdEncoding.EncodeToString(authority)))
	ask := func(ctx context.Context, script string) ([]byte, error) {
		settings, refusal := FromProfile(offered, []config.AccessProvider{provider("first", script), provider("second", "false")})
		g.Expect(refusal).NotTo(HaveOccurred())
		return discovery.NewDiscoveryClientForConfigOrDie(settings).RESTClient().Get().DoRaw(ctx)
	}

	g.Expect(ask(t.Context(), `echo "$KUBERNETES_EXEC_INFO" | grep -q '"audience":"east"' &&
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "`+secret+`"}}'`)).
		To(BeEquivalentTo("Bearer " + secret))

	_, err := ask(t.Context(), `echo '{"kind": "Token", "apiVersion": "`+secret+`"}'`)
	g.Expect(err).To(MatchError(errProgramOutput))

	// This program waits until the test removes its folder.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = ask(ctx, "while [ -d '"+t.TempDir()+"' ]; do sleep 0.1; done")
	g.Expect(err).To(MatchError(context.DeadlineExceeded))
}

func TestRefusedProfiles(t *testing.T) {
	g := NewWithT(t)
	providers := []config.AccessProvider{provider("first", "false")}
	for status, reason := range map[string]Reason{
		"":                                 BadProfile,
		"accessProviders: 3":               BadProfile,
		"accessProviders: [{name: third}]": BadProfile,
		"accessProviders: [{name: first, cluster: {server: 'http://127.0.0.1'}}]":                     Unusable,
		"accessProviders: [{name: first, cluster: {" + server + ", insecure-skip-tls-verify: true}}]": Unusable,
		"accessProviders: [{name: first, cluster: {" + server + ", certificate-authority: ca.crt}}]":  Unusable,
	} {
		_, refusal := FromProfile(profile(status), providers)
		g.Expect(refusal).To(HaveField("Reason", reason), status)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(file(server, withToken))
	f.Add(file(server, "exec: {command: a}"))
	f.Fuzz(func(t *testing.T, text string) {
		c, refusal := Parse([]byte(text))
		if refusal != nil {
			return
		}
		files := c.BearerTokenFile + c.CAFile + c.CertFile + c.KeyFile
		if files != "" || c.Insecure || c.ExecProvider != nil || c.AuthProvider != nil || c.Proxy != nil ||
			!strings.HasPrefix(c.Host, "https://") {
			t.Errorf("accepted as %v", c)
		}
	})
}
