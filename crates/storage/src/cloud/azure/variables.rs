//! The `AZURE_*` variables: those that object_store knows, and those of Microsoft's own tools.

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use url::Url;

use crate::options::Environment;

pub(super) fn builder(environment: &Environment) -> MicrosoftAzureBuilder {
    let connection = environment.get("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let in_connection = connection.split(';').filter_map(|part| part.trim().split_once('='));
    let names = ["AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_KEY", "IDENTITY_ENDPOINT"];
    let variables = names.into_iter().filter_map(|name| Some((name, environment.get(name)?)));
    let microsofts = in_connection.chain(variables).filter_map(|(name, value)| {
        let key = match name {
            "AccountName" | "AZURE_STORAGE_ACCOUNT" => AzureConfigKey::AccountName,
            "AccountKey" | "AZURE_STORAGE_KEY" => AzureConfigKey::AccessKey,
            "SharedAccessSignature" => AzureConfigKey::SasKey,
            "BlobEndpoint" => AzureConfigKey::Endpoint,
            "IDENTITY_ENDPOINT" => AzureConfigKey::MsiEndpoint,
            _ => return None,
        };
        Some((key, value))
    });
    let known = environment
        .starting_with("AZURE_")
        .filter_map(|(name, value)| Some((name.parse().ok()?, value)));
    microsofts
        .chain(known)
        .fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| builder.with_config(key, value))
}

/// The account that the settings are for, if they name one or their endpoint does.
pub(super) fn account(builder: &MicrosoftAzureBuilder) -> Option<String> {
    let in_endpoint = || {
        let url = Url::parse(&builder.get_config_value(&AzureConfigKey::Endpoint)?).ok()?;
        let in_host = url
            .domain()
            .filter(|host| host.contains(".blob."))
            .and_then(|host| host.split('.').next());
        in_host.or(url.path_segments()?.rfind(|segment| !segment.is_empty())).map(Into::into)
    };
    builder
        .get_config_value(&AzureConfigKey::AccountName)
        .or_else(in_endpoint)
        .map(|name| name.to_lowercase())
}
