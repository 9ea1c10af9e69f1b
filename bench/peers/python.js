import { join } from 'node:path';
import { cached, digestOf, ROOT } from '../cache.js';
import { run, works } from '../process.js';

/** The Python of each environment. The data generator is a native program, which any pip can fetch. */
const VERSIONS = { peers: '3.13', iceberg: '3.13', paimon: '3.11', tpchgen: '3' };

export const requirementsOf = (environment) => join(ROOT, `bench/peers/requirements/${environment}.txt`);

/** conda-forge's Python comes first: it is an optimised build, and a slow interpreter would handicap the peers. */
function creation(environment, folder) {
  const version = VERSIONS[environment];
  const conda = ['micromamba', 'create', '-qy', '-p', folder, '-c', 'conda-forge', `python=${version}`, 'pip'];
  const ways = [
    { probe: ['micromamba', '--version'], command: conda },
    { probe: [`python${version}`, '-c', 'import ensurepip'], command: [`python${version}`, '-m', 'venv', folder] },
  ];
  if (environment === 'tpchgen') ways.reverse();
  const way = ways.find(({ probe }) => works(probe));
  if (!way) throw new Error(`Cannot install '${environment}': it needs micromamba, or python${version} with venv.`);
  return way.command;
}

/** Installs an environment's requirements if need be, and returns its folder of programs. */
export async function installPython(environment, cache) {
  const requirements = requirementsOf(environment);
  const home = await cached(join(cache, 'python', environment), await digestOf([requirements]), async (folder) => {
    console.error(`Installing ${requirements}`);
    await run(creation(environment, folder));
    await run([join(folder, 'bin/python'), '-m', 'pip', 'install', '--quiet', '--requirement', requirements]);
  });
  return join(home, 'bin');
}
