package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// Get returns the body of a 200 reply. Any other status is an error that begins with it.
func Get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s from %s: %s", response.Status, url, body)
	}
	return string(body), err
}

// answersOK is a check for Await.
func answersOK(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Get(ctx, client, url)
		return err
	}
}
