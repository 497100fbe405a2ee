"""Records the requests that an application sends, and reads them back for an audit to replay."""
